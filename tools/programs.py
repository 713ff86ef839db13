"""Find the programs that the services and tests need, and install those that are missing."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

CACHE = user_cache_path("streamnb-tools")
_CONDA_PREFIX = CACHE / "conda"

# A program's package in Debian, and in conda-forge where it has one.
PACKAGES = {
    "redis-server": ("redis-server", "redis-server"),
    "java": ("default-jre-headless", "openjdk"),
    "mvn": ("maven", "maven"),
    "openssl": ("openssl", "openssl"),
    "kcat": ("kcat", "kafkacat"),
    "chromium": ("chromium", None),
    "promtool": ("prometheus", None),
    "docker-compose": ("docker-compose", "docker-compose"),
    "git": ("git", "git"),
    "kubectl": ("kubernetes-client", "kubernetes-client"),
}


class ToolError(Exception):
    """One line that says what is missing or did not start."""


@contextmanager
def cache_lock() -> Iterator[None]:
    """Keeps two runs from filling the cache at once."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def require(program: str) -> str:
    """The program's path. What conda-forge supplied is put on this process's PATH."""
    conda_bin = str(_CONDA_PREFIX / "bin")
    if conda_bin not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), conda_bin])
    if path := shutil.which(program):
        return path
    with cache_lock():
        for steps in _installers(*PACKAGES[program]):
            print(f"Installing {program}: {' '.join(steps[-1])}", file=sys.stderr)
            for step in steps:
                _run_logged(step)
            if path := shutil.which(program):
                return path
    raise ToolError(f"Install {program} and try again (in Debian: apt-get install {PACKAGES[program][0]}).")


def _installers(debian: str, conda_forge: str | None) -> Iterator[list[list[str]]]:
    if shutil.which("apt-get") and (os.geteuid() == 0 or shutil.which("sudo")):
        sudo = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
        # SYSTEMD_OFFLINE keeps a package from starting its own server on the default port.
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "SYSTEMD_OFFLINE=1", "apt-get", "--yes"]
        yield [[*apt, "update"], [*apt, "install", "--no-install-recommends", debian]]
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if conda and conda_forge:
        verb = "install" if (_CONDA_PREFIX / "conda-meta").exists() else "create"
        channel = ["--override-channels", "--channel", "conda-forge"]
        yield [[conda, verb, "--yes", "--prefix", str(_CONDA_PREFIX), *channel, conda_forge]]


def _run_logged(command: list[str]) -> None:
    with (CACHE / "install.log").open("ab") as log:
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=False)


def run(*command: str | Path, cwd: Path | None = None) -> None:
    """Run one of the programs to its end, in silence unless it fails."""
    done = subprocess.run(
        [require(str(command[0])), *command[1:]], cwd=cwd, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise ToolError(f"{command[0]} failed: {(done.stdout + done.stderr).strip()[:2000]}")
