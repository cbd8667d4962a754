# @package hydra.sweeper.params
# Three cooldowns of three run lengths: 9 trials that share their stable phase
decay.cooldown: 10%,20%,30%
epochs: 6,8,10
