"""What tests of several parts share. The fixtures are in `tests/conftest.py`."""

from tests.support.command import Streamnb
from tools.process import free_port, wait_until

__all__ = ["Streamnb", "free_port", "wait_until"]
