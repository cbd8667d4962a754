"""What `tune` tries next, as pure functions of the results so far. Nothing here trains."""
