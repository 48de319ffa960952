"""The web console. It only reads, runs no script and loads nothing from elsewhere."""
