# lr * sqrt(W / (k + 1)) after a warm-up of W steps, as in the Transformer
name: inverse_sqrt
