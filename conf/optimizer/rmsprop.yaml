# @package _global_
# Keras's RMSprop, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: rmsprop
  momentum: null
  weight_decay: null
