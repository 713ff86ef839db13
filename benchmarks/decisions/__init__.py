"""Whether accepted predictions meet their targets, and how well drift is caught."""
