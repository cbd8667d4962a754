# The defaults and types of all settings are in lrsweep.schema; docs/settings.md explains them.
defaults:
  - schema
  - launch
  - _self_
  - decay: exponential
  - workload: quadratic
  - data: digits
  - optimizer: sgd
  - grid: classic
  - experiment: none
