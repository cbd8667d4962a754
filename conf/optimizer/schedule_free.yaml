# @package _global_
# Keras's ScheduleFreeAdamW, from its default rate. What is null stays at Keras's default.
defaults:
  - override /decay: constant # it averages its weights in place of a decay

lr: 0.0025
optimizer:
  name: schedule_free
  epsilon: null
  weight_decay: null
