import os
import subprocess
import sys

import numpy as np

from streamnb.compiled import kernel, undispatched

PROGRAM = """
import sys
import numpy as np
from streamnb.compiled import kernel

@kernel
def highest(values):
    return values.max()

print(highest(np.arange(4)), "scipy.linalg" in sys.modules)
try:
    highest(np.arange(0))
except ValueError:
    print("refused")
"""


@kernel
def _scaled(values, factor):
    return values * factor


def test_a_cached_kernel_runs_without_importing_what_compiled_it(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for _ in range(2):
        output = subprocess.check_output([sys.executable, program], env=environment, text=True)
    assert output.split() == ["3", "False", "refused"]


def test_an_undispatched_kernel_takes_other_values_of_the_same_types():
    scaled = undispatched(_scaled, np.zeros(1), 1.0)
    assert scaled(np.arange(3.0), 2.0).tolist() == [0, 2, 4]
