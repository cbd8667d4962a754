# @package hydra.sweeper.params
# Four families, each with a range of rates, on three seeds: 48 trials
decay: constant,exponential,cosine,wsd
lr: 0.03,0.1,0.3,1.0
seed: 0,1,2
