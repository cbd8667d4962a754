# @package _global_
# Keras's Adam, from its customary rate
lr: 0.001
optimizer:
  name: adam
