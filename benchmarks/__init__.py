"""Measurements of streamnb beside its peers. Run them from the checkout: `python -m benchmarks --help`."""
