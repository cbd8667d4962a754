# Plain stochastic gradient descent
name: sgd
