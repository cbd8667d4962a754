# Keras's ReduceLROnPlateau: multiplied by rate after `patience` epochs without a better `monitor`
name: plateau
rate: 0.1
