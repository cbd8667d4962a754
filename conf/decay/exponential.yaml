# lr * rate^(t / every)
name: exponential
