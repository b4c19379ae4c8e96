"""Datasets, label formats and transforms. Invalid depth is NaN throughout."""
