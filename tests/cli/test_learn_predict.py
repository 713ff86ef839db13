import csv
import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from streamnb import Classifier, archive
from tests.messages.wire import write_lines
from tests.pipeline.trained import LABELLED, MESSAGES, TASKS, predictions, trained
from tests.support import Streamnb
from tests.support.command import COMMAND


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.snb"
    archive.write(path, trained().snapshot_bytes())
    return path


def write_csv(name, rows, encoding="utf-8"):
    with Path(name).open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows(rows)
    return name


def parsed(out):
    return [json.loads(line) for line in out.splitlines()]


def test_learning_in_two_runs_then_predicting_is_the_pipelines_answer(command):
    write_lines(Path("a.jsonl"), LABELLED[:300])
    write_csv("b.csv", [("id", "text", "label"), *((r["id"], r["text"], r["label"]) for r in LABELLED[300:])])
    assert command("learn", "a.jsonl", "--model", "m.snb").code == 0
    assert "holds 700 labels in 6 classes" in command("learn", "b.csv", "--model", "m.snb").out
    done = command("predict", write_lines(Path("new.jsonl"), MESSAGES), "--model", "m.snb")
    expected = predictions(trained(), *MESSAGES)
    assert parsed(done.out) == [own | {"origin": f"new.jsonl:0:{row}"} for row, own in enumerate(expected, 1)]
    assert Classifier.load("m.snb").fingerprint() == trained().fingerprint()


def test_numbers_in_json_and_in_a_chinese_spreadsheet_are_the_same_labels(command):
    write_lines(Path("a.jsonl"), [{"id": 2**63 + n, "text": "好评", "label": n} for n in (0, 1)])
    write_csv("a.csv", [("编号", "正文", "类别"), *((2**63 + n, "好评", n) for n in (0, 1))], "gb18030")
    command("learn", "a.jsonl", "--model", "m")
    columns = [
        "--id-column",
        "编号",
        "--text-column",
        "正文",
        "--label-column",
        "类别",
        "--encoding",
        "gb18030",
    ]
    assert "holds 2 labels in 2 classes" in command("learn", "a.csv", "--model", "m", *columns).out


def test_a_model_file_remembers_its_settings_and_refuses_another_shape(command):
    Path("tasks.toml").write_text("".join(f"[tasks.{task}]\n" for task in TASKS))
    Path("words.toml").write_text("[text]\nngrams = [1, 3]")
    command("learn", write_lines(Path("a.jsonl"), LABELLED), "--model", "m", "--config", "tasks.toml")
    assert set(parsed(command("predict", "a.jsonl", "--model", "m").out)[0]["tasks"]) == set(TASKS)
    before, done = (
        Path("m").read_bytes(),
        command("learn", "a.jsonl", "--model", "m", "--config", "words.toml"),
    )
    assert (done.code, Path("m").read_bytes()) == (1, before)
    assert "text.ngrams" in done.err


def test_bad_rows_are_named_and_the_rest_is_learned(command):
    write_lines(Path("a.jsonl"), [LABELLED[0], b"", b"{oops", MESSAGES[0], MESSAGES[1], LABELLED[1]])
    done = command("learn", "a.jsonl", "--model", "m")
    assert (done.code, done.out.splitlines()[0]) == (0, "Read 2 labels into m.")
    assert "a.jsonl, row 3: not_json" in done.err
    assert "the label is missing in 2 rows: row 4, row 5" in done.err
    assert "3 of 5 rows could not be used" in done.err


@pytest.mark.parametrize(
    ("lines", "options"), [([LABELLED[0], b"{"], ["--strict"]), (MESSAGES, []), ([], [])]
)
def test_a_run_that_fails_makes_no_model(command, lines, options):
    done = command("learn", write_lines(Path("a.jsonl"), lines), "--model", "m", *options)
    assert (done.code, Path("m").exists()) == (1, False)
    assert done.err.splitlines()[-1].startswith("streamnb: a.jsonl")


def test_learn_does_not_overwrite_what_another_run_saved_meanwhile(command, model):
    def feed():
        with Path("slow.jsonl").open("w") as pipe:
            Path("m").write_bytes(model.read_bytes())
            print(json.dumps(LABELLED[0]), file=pipe)

    os.mkfifo("slow.jsonl")
    threading.Thread(target=feed, daemon=True).start()
    done = command("learn", "slow.jsonl", "--model", "m")
    assert (done.code, Path("m").read_bytes()) == (1, model.read_bytes())
    assert "changed meanwhile" in done.err


def test_predict_names_a_bad_row_and_serves_the_next(command, model):
    done = command(
        "predict", write_lines(Path("a.jsonl"), [MESSAGES[0], {"text": 1}, MESSAGES[1]]), "-m", model
    )
    assert [answer["origin"] for answer in parsed(done.out)] == ["a.jsonl:0:1", "a.jsonl:0:3"]
    assert "a.jsonl, row 2: wrong_type" in done.err


def test_predict_writes_a_table_with_explanations(command, model):
    write_csv("a.csv", [("text", "备注"), (MESSAGES[0]["text"], "甲")])
    assert command("predict", "a.csv", "--model", model, "--explain", "--output", "b.csv").out == ""
    (row,) = csv.DictReader(Path("b.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["备注"], row["prediction"]) == ("甲", predictions(trained(), MESSAGES[0])[0]["prediction"])
    assert any(character in row["explanation"] for character in MESSAGES[0]["text"])


def test_predict_never_overwrites_what_it_reads(command, model):
    write_lines(Path("a.jsonl"), MESSAGES)
    assert [command("predict", "a.jsonl", "-m", model, "-o", path).code for path in ("./a.jsonl", model)] == [
        2,
        2,
    ]


@pytest.mark.parametrize(("end", "code"), [("input", 0), ("ctrl-c", 130), ("closed pipe", 1)])
def test_standard_input_is_answered_line_by_line_and_ends_quietly(tmp_path, model, end, code):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = Streamnb(tmp_path).environment | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    with subprocess.Popen([*COMMAND, "predict", "-m", model], env=environment, bufsize=0, **pipes) as process:
        for message in MESSAGES[:2]:
            process.stdin.write(json.dumps(message).encode() + b"\n")
            assert json.loads(process.stdout.readline())["id"] == message["id"]
        if end == "ctrl-c":
            process.send_signal(signal.SIGINT)
        elif end == "closed pipe":
            process.stdout.close()
            process.stdin.write(b'{"text": "a"}\n')
        else:
            process.stdin.close()
        assert (process.wait(60), process.stderr.read()) == (code, b"")
