# (lr - end_lr) * (1 - t / over)^power + end_lr; power follows rate unless it is set
name: polynomial
end_lr: 1%
