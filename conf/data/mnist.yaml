# MNIST (LeCun, Cortes and Burges); downloaded unless data.path is set
name: mnist
