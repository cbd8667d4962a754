# @package _global_
# Keras's Lamb, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: lamb
  weight_decay: null
