"""Arranges things into rooms, close-ups, streets and open land."""
