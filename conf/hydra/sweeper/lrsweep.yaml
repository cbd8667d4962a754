_target_: hydra_plugins.lrsweep_plugins.GridSweeper
params: {}
