template: |
  lrsweep finds the learning-rate schedule for your model. It trains a trial for each
  combination of settings, tracks them in MLflow and ends with a verdict.

    lrsweep run                                    one trial with the defaults
    lrsweep run -m                                 the classic grid: 16 trials
    lrsweep run -m decay=exponential,polynomial    a list replaces that axis: 8 trials
    lrsweep run -m experiment=digits               a ready study of a small network
    lrsweep run -m workload=custom workload.factory=model.py:build lr=0.01,0.1 seed=0,1,2
    lrsweep run -m dry_run=true                    the plan and the rate curves; trains nothing
    lrsweep tune model.py:build                    no grid: search, and confirm on fresh seeds

  In a checkout, "python -m src.run" is the same as "lrsweep run".
  "lrsweep --help" lists the other commands, "--hydra-help" Hydra's own flags.

  Choices (group=option):

  $APP_CONFIG_GROUPS
  Settings (key=value). A duration is steps (100), epochs (2ep) or a share of the run (10%).

  $CONFIG
