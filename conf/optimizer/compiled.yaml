# The model's own, as it was compiled, from its own rate
name: compiled
