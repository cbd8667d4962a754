# A straight line from lr to end_lr
name: linear
