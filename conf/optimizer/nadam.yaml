# @package _global_
# Keras's Nadam, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: nadam
  weight_decay: null
