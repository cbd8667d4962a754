"""The tree of shared steps, and the scheduler that has a pool train it."""
