# Convolution and max-pooling for each of `filters`, then the `dense` layers
name: cnn
