# Your own: decay.function=file.py:name, a function of (t, T) or a Keras schedule
name: custom
