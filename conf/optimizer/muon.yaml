# @package _global_
# Keras's Muon, from its default rate. What is null stays at Keras's default.
lr: 0.001
optimizer:
  name: muon
  momentum: null
  nesterov: null
  weight_decay: null
