"""The edge where Hydra's configs and overrides become jobs. Only this package imports Hydra."""
