"""The docs are run.

A page's `sh` and `python` blocks run in order, in a folder of files made from the bundled sample, against
real servers. A line that ends in ` &` runs until the end of the page. A block marked `skip` is only parsed,
and one marked `file=NAME` is written to that file.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

import pytest

from streamnb.files.writing import write_table
from streamnb.sample import headlines
from streamnb.settings import load_settings
from tests.support import Streamnb
from tests.support.markdown import Page, calls
from tests.support.usage import require_parses
from tools.process import Process

ROOT = Path(__file__).parents[1]
PAGES = [Page(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])]
LANGUAGES = {"sh", "python", "toml", "json", "jsonl", "yaml", "csv", "text", "mermaid"}


def each_page(wanted=lambda page: True):
    pages = list(filter(wanted, PAGES))
    return pytest.mark.parametrize("page", pages, ids=[page.path.name for page in pages])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, labelled, others = tmp_path_factory.mktemp("files"), headlines()[:720], headlines()[720:]

    def write(name, lines, keys, header=None):
        write_table(folder / name, header or keys, ([line[key] for key in keys] for line in lines))

    write("labelled.jsonl", labelled, ("id", "text", "label", "sentiment"))
    write("test.jsonl", others, ("id", "text", "label", "sentiment"))
    for suffix in ("csv", "xlsx"):
        write(f"labelled.{suffix}", labelled, ("id", "text", "label"))
    for suffix in ("csv", "jsonl"):
        write(f"unlabelled.{suffix}", others, ("id", "text"))
    write("标注.xlsx", labelled, ("id", "text", "label"), ("编号", "标题", "分类"))
    with (folder / "新闻.csv").open("w", encoding="gb18030", newline="") as file:
        csv.writer(file).writerows([("编号", "标题"), *((line["id"], line["text"]) for line in others)])
    Streamnb(folder).run("learn", folder / "labelled.jsonl", "--model", folder / "model.snb")
    shutil.copytree(ROOT / "config", folder / "config")
    return folder


def settled(worker):
    """Whether a worker has read the labels, and either serves or has too few."""
    if port := re.search(r'"port": ?(\d+)', worker.log()):
        with urlopen(f"http://127.0.0.1:{port[1]}/status") as response:
            return json.load(response)["state"] in ("serving", "waiting_for_labels")
    return False


def run_shell(code, folder, background):
    """Returns the processes that it leaves running."""
    started = []
    for number, part in enumerate(
        re.split(r"^(.*?) &(?: +#.*)?$", code.replace("\\\n", " "), flags=re.MULTILINE)
    ):
        if number % 2 == 0:
            command = ["bash", "-euo", "pipefail", "-c", part]
            done = subprocess.run(command, input="", capture_output=True, encoding="utf-8", check=False)
            assert done.returncode == 0, f"{part}\n{done.stderr}"
            continue
        log = folder / f"background-{len(list(folder.glob('background-*')))}.log"
        started.append(process := background.enter_context(Process(["bash", "-c", part], log)))
        if any("run" in arguments for arguments in calls(part)):
            process.wait_for(lambda process=process: settled(process), "the worker", 300)
        elif "console" in part:
            process.wait_for(lambda process=process: "http://" in process.log(), "the console", 300)
    return started


@each_page(lambda page: any(block.runs for block in page.blocks))
def test_the_examples_run(page, files, streamnb, tmp_path, monkeypatch):
    folder = shutil.copytree(files, tmp_path / "page")
    monkeypatch.chdir(folder)
    for key, value in streamnb.configured(
        {"console": {"port": 0, "directory": tmp_path}}
    ).environment.items():
        monkeypatch.setenv(key, value)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace, started = {"__name__": "__main__"}, []
    with ExitStack() as background:
        for block in page.blocks:
            if block.file:
                (folder / block.file).write_text(block.code, encoding="utf-8")
            elif block.runs and block.language == "python":
                exec(compile("\n" * block.line + block.code, page.path, "exec"), namespace)
            elif block.runs:
                started += run_shell(block.code, tmp_path, background)
        for process in started:
            assert process.alive, process.log()
            process.stop()


@each_page()
def test_every_block_parses(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in page.blocks:
        assert block.language in LANGUAGES, f"line {block.line}: name the block's language, or `text`"
        if block.file:
            (tmp_path / block.file).write_text(block.code, encoding="utf-8")
        if block.language == "sh":
            subprocess.run(["bash", "-n"], input=block.code.encode(), check=True)
            for arguments in calls(block.code):
                require_parses(arguments)
        elif block.language == "python":
            compile(block.code, page.path, "exec")
        elif block.language == "toml" and "skip" not in block.options:
            (tmp_path / "block.toml").write_text(block.code, encoding="utf-8")
            load_settings(tmp_path / "block.toml")
        elif block.language in ("json", "jsonl"):
            rest = block.code
            while rest := rest.strip():
                rest = rest[json.JSONDecoder().raw_decode(rest)[1] :]


@each_page()
def test_links_lead_somewhere(page):
    broken = []
    for link in map(urlsplit, page.links):
        target = page.path.parent / unquote(link.path) if link.path else page.path
        anchored = link.fragment and target.suffix == ".md"
        if not link.scheme and (
            not target.exists() or (anchored and unquote(link.fragment) not in Page(target).anchors)
        ):
            broken.append(unquote(link.geturl()))
    assert not broken


@pytest.mark.parametrize(
    "line", ["streamnb lables export", "streamnb report --snce 7d", "streamnb labels", "streamnb run now"]
)
def test_a_wrong_command_would_be_noticed(line):
    (arguments,) = calls(f"true | {line} > out  # comment")
    with pytest.raises(Exception, match=r"no command|No such option|needs a command|does not take"):
        require_parses(arguments)
