# Your own: decay.function=file.py:name, of (epoch, lr), (t, T) or (t, T, lr), or a Keras schedule
name: custom
