# @package hydra.sweeper.params
# TensorFlow's four classic decays, smooth and staircase: 16 trials
decay: exponential,polynomial,natural_exp,inverse_time
decay.rate: 0.5,0.7
decay.staircase: false,true
