"""A simulated stream, the gate and a subscriber, on a broker inside this process."""
