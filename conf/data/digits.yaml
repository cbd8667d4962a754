# 1,797 handwritten digits of 8 x 8 pixels (Alpaydin and Kaynak); ships with scikit-learn
name: digits
