"""A trial's schedule and optimizer as code that runs without lrsweep."""
