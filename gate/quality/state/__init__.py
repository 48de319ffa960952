"""What rules remember: each key's history, and the values that were seen."""
