# Half a cosine from lr to end_lr
name: cosine
