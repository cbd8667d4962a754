# Fashion-MNIST (Xiao, Rasul and Vollgraf); downloaded unless data.path is set
name: fashion_mnist
