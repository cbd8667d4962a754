# @package _global_
# Keras's Ftrl, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: ftrl
  weight_decay: null
