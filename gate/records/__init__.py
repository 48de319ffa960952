"""From bytes and files to the fields that were asked for."""
