# @package _global_
# The cnn on all of Fashion-MNIST, with momentum.
defaults:
  - override /decay: linear
  - override /workload: cnn
  - override /data: fashion_mnist
  - override /optimizer: momentum
  - override /grid: fashion_mnist

lr: 0.05
epochs: 10
objective: val_accuracy
