"""The subcommands of `lrsweep` other than `run`."""
