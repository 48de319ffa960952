"""What is in a source, before there are any rules for it."""
