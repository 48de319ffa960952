"""What the console and the reports show, as plain data."""
