"""How sources behave, and what that means for the targets that they feed."""
