"""What other libraries call our settings."""

_NAMES = {
    "decay.end_lr, as a share of lr (alpha=0.1 is 10%)": ("alpha",),
    "decay.end_lr": ("eta_min", "end_learning_rate", "end_value", "lr_end", "final_lr"),
    "decay.min_lr": ("min_lr", "lr_min"),
    "decay.rate": ("gamma", "factor", "decay_rate", "decay_factor"),
    "decay.over": ("t_max", "total_steps", "total_iters", "num_training_steps", "t_initial"),
    "decay.over (cosine, linear, polynomial) or decay.every (the other decays)": (
        "decay_steps",
        "transition_steps",
    ),
    "decay.every": ("step_size", "t_0", "first_decay_steps", "decay_epochs"),
    "decay.t_mul": ("t_mult",),
    "decay.boundaries": ("milestones",),
    "decay.peak_at": ("pct_start",),
    "decay.min_delta": ("threshold",),
    "decay.patience": ("patience",),
    "warmup": ("warmup_steps", "num_warmup_steps", "warmup_iters", "warmup_t"),
    "warmup, in epochs (5ep)": ("warmup_epochs",),
    "warmup, as a share of the run (10%)": ("warmup_ratio", "warmup_proportion"),
    "warmup_from": ("warmup_lr", "warmup_lr_init", "start_factor"),
    "lr": ("learning_rate", "initial_learning_rate", "max_lr", "peak_value", "warmup_target"),
    "optimizer.epsilon": ("eps",),
    "optimizer.global_clipnorm": ("max_grad_norm",),
}
_OURS = {name: ours for ours, names in _NAMES.items() for name in names}


def hint(key: str) -> str | None:
    """Whatever group it was typed under."""
    name = key.rpartition(".")[2].lower()
    if key == "optimizer.alpha":  # PyTorch's RMSprop
        return "Here that is optimizer.rho."
    return f"Here that is {_OURS[name]}." if name in _OURS else None
