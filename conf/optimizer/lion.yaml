# @package _global_
# Keras's Lion, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: lion
  beta_2: null
  weight_decay: null
