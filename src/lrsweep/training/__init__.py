"""Everything that runs in a worker. Only this package and the Keras export import TensorFlow."""
