# @package _global_
# Keras's AdamW, from its customary rate
lr: 0.001
optimizer:
  name: adamw
