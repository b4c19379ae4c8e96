"""Prediction, pseudo-labels and export."""
