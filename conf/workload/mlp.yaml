# The `dense` layers alone
name: mlp
