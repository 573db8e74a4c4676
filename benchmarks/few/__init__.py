"""Tracking with few evaluations: the systems, the contenders, and one scored run."""
