"""A module for each task of `contract/metrics.py`: its truth, predictions and trivial models."""
