# CIFAR-10 (Krizhevsky); downloaded unless data.path is set
name: cifar10
