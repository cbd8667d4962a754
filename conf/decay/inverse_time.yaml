# lr / (1 + rate * t / every)
name: inverse_time
