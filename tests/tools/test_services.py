import os
import subprocess
import sys

import pytest

from tools.process import Process
from tools.programs import ToolError


def test_a_program_that_cannot_be_installed_is_named_in_one_line(tmp_path):
    bare = os.environ | {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "tools", "install"], env=bare, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr == "Install redis-server and try again (in Debian: apt-get install redis-server).\n"


def test_waiting_on_a_process_that_ends_fails_at_once_with_its_log(tmp_path):
    process = Process([sys.executable, "-c", "exit('no such port')"], tmp_path / "log").start()
    with pytest.raises(ToolError, match="no such port"):
        process.wait_for(lambda: False, "an answer", timeout=300)
