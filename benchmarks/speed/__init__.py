"""The sections of `python -m benchmarks`, and what they measure with."""
