# A size x size matrix of random weights under the loss sum(w^2) / 2
name: quadratic
