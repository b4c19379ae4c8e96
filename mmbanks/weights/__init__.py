"""Stored models: where they are, what they say of themselves, and how they are read safely."""
