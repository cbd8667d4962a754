"""report.html and the pictures."""
