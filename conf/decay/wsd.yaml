# Warm-up, stable, decay: lr until a final cooldown to end_lr
name: wsd
