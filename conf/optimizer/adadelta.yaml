# @package _global_
# Keras's Adadelta, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: adadelta
  weight_decay: null
