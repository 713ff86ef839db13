"""How kernels are compiled, and the arithmetic that they share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streamnb.compiled.decorators import inlined, kernel, undispatched

__all__ = ["float32", "inlined", "int64", "kernel", "uint64", "undispatched"]

# Inside a kernel these only choose a machine type, so the type checker is told of plain numbers.
_casts: Any = np
int64: Callable[[Any], int] = _casts.int64
uint64: Callable[[Any], int] = _casts.uint64
"""An unsigned index spares the test for counting from the end."""
float32: Callable[[Any], float] = _casts.float32
