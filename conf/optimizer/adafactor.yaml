# @package _global_
# Keras's Adafactor, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: adafactor
  weight_decay: null
