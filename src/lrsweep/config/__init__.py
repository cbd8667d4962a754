"""What can be set, and the jobs that settings make."""
