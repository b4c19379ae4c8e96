"""Alignment and scores."""
