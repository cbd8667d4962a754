# A triangle wave from end_lr to lr; each slope lasts `every`
name: cyclic
end_lr: 10%
