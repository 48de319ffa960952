"""What a decision table does on every input, worked out without running it on any."""
