"""Published particle swarms for one objective with several moving peaks."""
