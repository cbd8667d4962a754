# @package _global_
# Which family suits a small network? Offline, in under a minute.
defaults:
  - override /workload: mlp
  - override /data: digits
  - override /grid: digits

epochs: 20
batch_size: 50
