"""`peaks`: for one objective, find several optima, remember them and follow them."""
