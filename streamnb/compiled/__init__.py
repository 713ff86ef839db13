"""How kernels are compiled, and the vector arithmetic that they share."""

from streamnb.compiled.decorators import inlined, kernel

__all__ = ["inlined", "kernel"]
