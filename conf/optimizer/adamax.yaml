# @package _global_
# Keras's Adamax, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: adamax
  weight_decay: null
