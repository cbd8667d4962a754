# @package hydra.sweeper.params
# The shapes that `lrsweep tune` searches. It finds their rates itself.
decay: wsd,linear,cosine,constant
decay.cooldown: 20%,50%
warmup: 0,10%,30%
