"""From jobs to trials: what each one computes, and the numbers that it gives."""
