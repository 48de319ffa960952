"""The steward's bench: checking, explaining, comparing, testing, linting and drafting packs."""
