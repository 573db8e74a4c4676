"""Running, scoring and comparing methods."""
