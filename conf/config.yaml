# The defaults and types of all settings are in lrsweep.schema; docs/settings.md explains them.
defaults:
  - schema
  - _self_
  - decay: exponential
  - workload: quadratic
  - data: digits
  - optimizer: sgd
  - grid: classic
  - experiment: none
  - override hydra/launcher: lrsweep
  - override hydra/sweeper: lrsweep
  - override hydra/help: lrsweep
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

hydra:
  job:
    name: lrsweep
  sweep:
    # The microseconds keep launches of the same second apart.
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  run:
    dir: ${hydra.sweep.dir}/0
