# lr * exp(-rate * t / every)
name: natural_exp
