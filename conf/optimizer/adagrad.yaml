# @package _global_
# Keras's Adagrad, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: adagrad
  weight_decay: null
