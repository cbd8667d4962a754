# Keras's SGD with momentum
name: momentum
