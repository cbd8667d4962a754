# @package _global_
# Optuna searches lr and decay.rate for the mlp on digits. Needs the `optuna` extra.
defaults:
  - override /workload: mlp
  - override /data: digits
  - override /grid: optuna
  - override /hydra/sweeper: optuna

epochs: 10
hydra:
  sweeper:
    n_trials: 24
    n_jobs: 4
    sampler:
      seed: 0
