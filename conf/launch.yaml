# Hydra's own set-up. It is outside config.yaml so that an experiment can choose another sweeper.
defaults:
  - override hydra/launcher: lrsweep
  - override hydra/sweeper: lrsweep
  - override hydra/help: lrsweep
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

hydra:
  output_subdir: null # lrsweep writes each job's .hydra/ itself, without secrets
  job:
    name: lrsweep
  sweep:
    # The microseconds keep launches of the same second apart.
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  run:
    dir: ${hydra.sweep.dir}/0
