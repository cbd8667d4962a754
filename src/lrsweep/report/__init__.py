"""What people read: the terminal, summary.csv, report.html and the pictures."""
