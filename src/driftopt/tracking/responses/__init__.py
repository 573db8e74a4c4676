"""Ways to make a new population after a change, a file each."""
