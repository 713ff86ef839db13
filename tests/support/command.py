"""The `streamnb` command, run as a user runs it."""

import json
import os
import subprocess
import sys

from streamnb.settings.root import merged, validated
from tools.process import Process

COMMAND = (sys.executable, "-m", "streamnb")


class Streamnb:
    """Runs commands with `values`, a nested table of settings, in their environment."""

    def __init__(self, folder, values=None, started=None):
        self.folder, self.values = folder, values or {}
        self._started = [] if started is None else started

    def configured(self, changes):
        """The same with some settings replaced. What it starts is ended with this one's."""
        return Streamnb(self.folder, merged(self.values, changes), self._started)

    @property
    def settings(self):
        return validated(self.values)

    @property
    def environment(self):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("STREAMNB_")}
        own = {
            f"STREAMNB_{key.upper()}": value if isinstance(value, str) else json.dumps(value, default=str)
            for key, value in self.values.items()
        }
        return inherited | own | {"PYTHONFAULTHANDLER": "1"}

    def run(self, *arguments, check=True, input=None, timeout=300):
        """Run to the end; with `check`, to a successful one."""
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=self.environment,
            input=input or "",
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert not (check and done.returncode), f"exit code {done.returncode}:\n{done.stderr}"
        return done

    def start(self, *arguments):
        """Start in the background, until `close`."""
        log = self.folder / f"{arguments[0]}-{len(self._started)}.log"
        self._started.append(Process([*COMMAND, *map(str, arguments)], log, self.environment).start())
        return self._started[-1]

    def close(self):
        for process in self._started:
            process.kill()
