"""Ways to notice a change, a file each."""
