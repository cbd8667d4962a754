# The defaults and types of all settings are in lrsweep.config.schema; docs/settings.md explains them.
defaults:
  - schema
  - launch
  - _self_
  - decay: exponential
  - workload: quadratic
  - data: digits
  - optimizer: auto
  - grid: classic
  - experiment: none
