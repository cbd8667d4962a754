# The model's own if it is compiled, else sgd
name: auto
