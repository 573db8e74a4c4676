"""Named measurements, as every job takes them: columns, their roles, and rules between them."""
