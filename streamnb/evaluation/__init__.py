"""How good a model would be on a file of labels, and which settings make it best."""
