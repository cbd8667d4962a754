# @package hydra.sweeper.params
# Ranges for Optuna's sweeper
lr: tag(log, interval(0.003, 3.0))
decay.rate: interval(0.5, 1.0)
