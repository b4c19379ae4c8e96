"""Whole networks and their weights, without the host, which takes seconds to import."""
