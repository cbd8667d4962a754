# @package hydra.sweeper.params
# Three families at two rates: 6 trials
decay: exponential,linear,wsd
lr: 0.02,0.05
