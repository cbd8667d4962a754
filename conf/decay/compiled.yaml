# The rate or schedule that your model was compiled with
name: compiled
