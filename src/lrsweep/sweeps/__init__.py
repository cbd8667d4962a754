"""`Sweep`, and what is built on it."""
