import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.messages.wire import write_lines


def test_help_imports_nothing_heavy():
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules))\n"
    script += "from streamnb.cli import main; main()"
    out = subprocess.run(
        [sys.executable, "-c", script, "--help"], capture_output=True, text=True, check=True
    ).stdout
    assert {"demo", "learn", "predict", "send"} <= set(out.split())
    assert not {"numpy", "numba", "pydantic", "kafka", "confluent_kafka", "redis"} & set(out.split())


def test_version(command):
    assert command("--version") == (0, f"streamnb {version('streamnb')}\n", "")


@pytest.mark.parametrize("before", [True, False])
def test_config_goes_before_or_after_the_command(command, tmp_path, before):
    (tmp_path / "own.toml").write_text('[fields]\ntext = "正文"', encoding="utf-8")
    write_lines(tmp_path / "a.jsonl", [{"正文": "甲"}])
    config, send = ["--config", "own.toml"], ["send", "--dry-run", "--unlabelled", "a.jsonl"]
    assert "to send: 1" in command(*(config + send if before else send + config)).out


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        (["learn", "gone.csv", "--model", "m"], 1, "gone.csv"),
        (["learn", "wrong.toml", "--model", "gone/m"], 1, "no folder gone"),
        (["predict", "--model", "gone.snb"], 1, "gone.snb"),
        (["predict", "--model", "wrong.toml"], 1, "wrong.toml"),
        (["demo", "--config", "gone.toml"], 2, "gone.toml"),
        (["demo", "--config", "wrong.toml"], 2, "model.alhpa"),
        (["send"], 2, "--labelled"),
        (["send", "--unlabelled", "a", "--source", "s"], 2, "--source"),
    ],
)
def test_a_fault_is_one_line_that_names_its_cause(command, tmp_path, arguments, code, named):
    (tmp_path / "wrong.toml").write_text("[model]\nalhpa = 1")
    done = command(*arguments)
    assert (done.code, done.out, done.err.count("\n")) == (code, "", 1)
    assert named in done.err


def test_a_wrong_call_exits_with_2(command):
    assert [command(*call).code for call in (["lern"], ["learn", "a.csv"], ["demo", "--loud"])] == [2, 2, 2]
