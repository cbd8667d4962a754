"""All that is kept on disk: results, snapshots, and the folders of sweeps and jobs."""
