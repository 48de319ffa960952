"""Writing rules from a profile: a first pack, or one more rule for a pack."""
