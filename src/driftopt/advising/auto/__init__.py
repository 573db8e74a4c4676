"""The default method: a drifting Gaussian process, a cautious search and a verdict."""
