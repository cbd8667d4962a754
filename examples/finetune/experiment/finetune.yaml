# @package _global_
defaults:
  - override /decay: cosine
  - override /workload: custom
  - override /optimizer: adamw
  - override /grid: none

workload:
  factory: examples/finetune/task.py:build
optimizer:
  weight_decay: 0.05
  exclude: [bias]
warmup: 10%
batch_size: 32

hydra:
  sweeper:
    params:
      decay: cosine,wsd
      lr: 0.003,0.01,0.03
