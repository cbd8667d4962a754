"""Learning-rate schedules: pure functions from the step to the rate."""
