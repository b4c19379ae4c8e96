"""Alignment and scores. Importing registers the metric."""

from mmbanks.evaluation import depth_metric
