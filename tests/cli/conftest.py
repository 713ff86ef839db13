"""The command's `main`, called in this process, which spares each test the start-up."""

import os
import sys
from typing import NamedTuple

import pytest

from streamnb.cli import main


class Done(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs in an empty folder, with no settings from the environment."""
    monkeypatch.chdir(tmp_path)
    for key in [key for key in os.environ if key.startswith("STREAMNB_")]:
        monkeypatch.delenv(key)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["streamnb", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Done(stopped.value.code or 0, *capsys.readouterr())

    return run
