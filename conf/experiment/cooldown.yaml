# @package _global_
# How long should the cooldown be? The stable phase is trained once for all nine trials.
defaults:
  - override /decay: wsd
  - override /workload: cnn
  - override /data: fashion_mnist
  - override /grid: cooldown

data:
  train: 10000
  validation: 2000
  test: 0
