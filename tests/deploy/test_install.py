"""The package, installed away from the checkout: as the image holds it, and from a git URL."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen
from zipfile import ZipFile

import pytest

from streamnb.kafka import Cluster
from streamnb.sample import headlines
from tools.process import Process, free_port
from tools.programs import require

pytestmark = pytest.mark.timeout(1200)

COMPILING = "(arg=None, lineno="
"""What numba prints under NUMBA_DUMP_BYTECODE whenever it compiles."""

# The one right that it keeps lets it read a Python that is installed in root's home.
_AS_ANOTHER_USER = (
    *("setpriv", "--reuid=10001", "--regid=10001", "--clear-groups"),
    *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
)


def printed(*command, cwd, env=None, input=""):
    done = subprocess.run(
        command, cwd=cwd, env=env, input=input, capture_output=True, encoding="utf-8", check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(folder):
    printed(sys.executable, "-m", "venv", folder / "venv", cwd=folder)
    return folder / "venv/bin"


@pytest.fixture(scope="module")
def image(deploy, tmp_path_factory):
    """The Dockerfile's steps without Docker: its context, a wheel, its kernels, and no right to write."""
    folder, root = tmp_path_factory.mktemp("image"), deploy.parent
    for name in re.findall(r"^!(.+)", (root / ".dockerignore").read_text(), re.MULTILINE):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (root / name).is_dir() else shutil.copy)(root / name, folder / "source" / name)
    programs, dockerfile = new_environment(folder), (deploy / "Dockerfile").read_text()
    printed(programs / "pip", "wheel", "--no-deps", "./source", cwd=folder)
    (wheel,) = folder.glob("streamnb-*.whl")
    printed(
        programs / "pip", "install", "--constraint", "source/constraints.txt", f"{wheel}[fast]", cwd=folder
    )
    processor = (
        re.search(r"ARG X86_CPU=(\S+)", dockerfile)[1] if os.uname().machine == "x86_64" else "generic"
    )
    numba = {
        "NUMBA_CACHE_DIR": str(folder / "venv/kernels"),
        "NUMBA_CPU_NAME": processor,
        "NUMBA_CPU_FEATURES": "",
    }
    assert all(f"{key}=" in dockerfile for key in numba)
    numba["NUMBA_DUMP_BYTECODE"] = "1"
    assert COMPILING in printed(
        programs / "python", "source/deploy/compile_kernels.py", cwd=folder, env=os.environ | numba
    )
    printed("chmod", "-R", "a-w", folder / "venv", cwd=folder)
    user = _AS_ANOTHER_USER if os.geteuid() == 0 else ()
    environment = numba | {"HOME": str(folder / "venv"), "PYTHONUNBUFFERED": "1"}
    yield SimpleNamespace(
        command=(*user, programs / "streamnb"), environment=environment, source=folder / "source", wheel=wheel
    )
    printed("chmod", "-R", "u+w", folder / "venv", cwd=folder)


@pytest.fixture
def away(tmp_path, monkeypatch):
    """A working folder outside the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return tmp_path


def serve(command, environment, streamnb, folder):
    """Run the demo, then a worker until it has answered the sample. Returns its status and its log."""
    port = free_port()
    environment = streamnb.configured({"http": {"port": port}}).environment | environment
    assert "accuracy" in printed(*command, "demo", cwd=folder, env=environment).lower()
    sample = "\n".join(map(json.dumps, headlines()))
    for arguments in (["setup"], ["send", "--labelled", "-"], ["send", "--unlabelled", "-"]):
        printed(*command, *arguments, cwd=folder, env=environment, input=sample)
    topic, received = streamnb.settings.topic_names.predictions, []
    with (
        Process([*command, "run"], folder / "worker.log", environment) as worker,
        Cluster(streamnb.settings) as cluster,
        cluster.reader(topic) as reader,
    ):

        def answered():
            received.extend(json.loads(value) for records in reader.poll() for value in records.values)
            return len(received) >= len(headlines())

        worker.wait_for(answered, "the predictions", 300)
        for probe in ("healthz", "readyz", "status"):
            with urlopen(f"http://127.0.0.1:{port}/{probe}") as response:
                answer = response.read()
        assert worker.stop() == 0
    labels = {line["id"]: line["label"] for line in headlines()}
    assert sum(labels[one["id"]] == one["prediction"] for one in received) > 0.95 * len(labels)
    return json.loads(answer), worker.log()


def test_the_wheel_serves_from_a_read_only_install_and_compiles_nothing(image, streamnb, away):
    status, log = serve(image.command, image.environment, streamnb, away)
    assert status["client"] == "confluent"
    assert COMPILING not in log


def test_the_build_compiles_every_kernel(image):
    sources = (path.read_text() for path in (image.source / "streamnb").rglob("*.py"))
    kernels = {
        name for source in sources for name in re.findall(r"^@kernel\ndef (\w+)", source, re.MULTILINE)
    }
    cached = Path(image.environment["NUMBA_CACHE_DIR"]).rglob("*.nbi")
    assert kernels == {path.name.split("-")[0].split(".")[1] for path in cached}


def test_the_wheel_holds_every_file_of_the_package(image):
    files = [
        path for path in (image.source / "streamnb").rglob("*") if path.is_file() and path.suffix != ".pyc"
    ]
    with ZipFile(image.wheel) as wheel:
        assert {str(path.relative_to(image.source)) for path in files} <= set(wheel.namelist())


def test_the_console_starts_from_a_read_only_install(image, streamnb, away):
    (volume := away / "volume").mkdir()
    volume.chmod(0o777)
    console = {"port": free_port(), "token": "0123456789abcdef", "directory": volume / "console"}
    environment = streamnb.configured({"console": console}).environment | image.environment
    printed(*image.command, "setup", cwd=away, env=environment)
    with Process([*image.command, "console"], away / "console.log", environment) as process:
        process.wait_for(lambda: "http://" in process.log(), "the console", 300)
        with urlopen(f"http://127.0.0.1:{console['port']}/healthz") as response:
            assert response.status == 200
        assert process.stop() == 0
    assert COMPILING not in process.log()


def test_a_git_url_installs_and_serves_without_the_fast_extra(deploy, streamnb, away):
    require("git")
    programs, root = new_environment(away), deploy.parent
    printed(
        programs / "pip",
        "install",
        "--constraint",
        root / "constraints.txt",
        f"git+{root.as_uri()}",
        cwd=away,
    )
    status, _ = serve([programs / "streamnb"], {}, streamnb, away)
    assert status["client"] == "kafka-python"
