"""Data for the built-in networks: read once by the driver, memory-mapped by every worker."""
