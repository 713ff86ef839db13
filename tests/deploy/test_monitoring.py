import json
import re
import subprocess
from urllib.request import urlopen

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from streamnb.sample import headlines
from tools.process import free_port
from tools.programs import require

# For each alert, series (a value a minute) that must raise it and series that must not.
CASES = {
    "WorkersGone": ({"ready": "1x10 stale"}, {"ready": "1x60"}),
    "NotServing": ({"ready": "0x60"}, {"ready": "0x60", 'ready{instance="b"}': "1x60"}),
    "KafkaUnreachable": ({"kafka_up": "0x60"}, {"kafka_up": "1x58 0 0"}),
    "FallingBehind": ({"lag_seconds": "0+60x60"}, {"lag_seconds": "2x60"}),
    "InputExpired": ({"expired_total": "0x50 1x10"}, {"expired_total": "0x60"}),
    "CommitsFailing": (
        {'commits_total{outcome="failed"}': "0+2x60"},
        {'commits_total{outcome="failed"}': "0x40 2x20"},
    ),
    "ManyDeadLetters": (
        {"dead_letters_total": "0+50x60", "messages_total": "0+1000x60"},
        {"dead_letters_total": "0+1x60", "messages_total": "0+1000x60"},
    ),
    "SnapshotStale": (
        {"snapshot_age_seconds": "0+60x60", "snapshot_lag_records": "5x60"},
        {"snapshot_age_seconds": "0+60x60", "snapshot_lag_records": "0x60"},
    ),
    "SnapshotStoreFailing": (
        {'snapshots_total{outcome="failed"}': "0+1x60"},
        {'snapshots_total{outcome="failed"}': "0x55 1x5"},
    ),
    "LabelsBehind": (
        {"label_lag_records": "5000x60", "ready": "1x60"},
        {"label_lag_records": "5000x60", "ready": "0x60"},
    ),
    "LabelsRefused": (
        {'labels_total{outcome="refused"}': "0x50 1x10"},
        {'labels_total{outcome="learned"}': "0+9x60"},
    ),
    "PrecisionShort": (
        {'audited_precision{bound="high"}': "0.85x60", "class_target": "0.9x60"},
        {
            'audited_precision{bound="high"}': "0.95x60",
            'audited_precision{bound="estimate"}': "0.85x60",
            "class_target": "0.9x60",
        },
    ),
    "Drift": ({"drift_alarm": "1x60"}, {"drift_alarm": "0x55 1x5"}),
}


def promtool(*arguments):
    done = subprocess.run([require("promtool"), *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def rules(deploy):
    groups = yaml.safe_load((deploy / "monitoring/alerts.yml").read_text())["groups"]
    return {rule["alert"]: rule["expr"] for group in groups for rule in group["rules"]}


@pytest.fixture
def queries(deploy):
    panels = json.loads((deploy / "monitoring/dashboard.json").read_text())["panels"]
    return [
        target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]
    ]


def test_promtool_accepts_the_config_the_rules_and_the_dashboards_queries(deploy, queries, tmp_path):
    promtool("check", "config", deploy / "monitoring/prometheus.yml")
    recorded = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "queries.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": recorded}]}))
    promtool("check", "rules", tmp_path / "queries.yml")


def test_each_alert_fires_on_its_fault_and_not_on_its_look_alike(deploy, rules, tmp_path):
    assert {f"Streamnb{name}" for name in CASES} == rules.keys()
    tests = [
        {
            "name": f"{name} fires {firing} times",
            "interval": "1m",
            "input_series": [
                {"series": f"streamnb_{key}", "values": values} for key, values in series.items()
            ],
            "promql_expr_test": [
                {
                    "expr": f'count(ALERTS{{alertname="Streamnb{name}", alertstate="firing"}}) or vector(0)',
                    "eval_time": "60m",
                    "exp_samples": [{"labels": "{}", "value": firing}],
                }
            ],
        }
        for name, cases in CASES.items()
        for firing, series in zip((1, 0), cases, strict=True)
    ]
    suite = {"rule_files": [str(deploy / "monitoring/alerts.yml")], "tests": tests}
    (tmp_path / "suite.yml").write_text(json.dumps(suite))
    promtool("test", "rules", tmp_path / "suite.yml")


def test_a_real_worker_has_every_metric_label_and_value_that_they_name(streamnb, rules, queries, tmp_path):
    served = {"decision": "accept", "confidence": 0.99, "audit": 0.02}
    audits = [
        served | {"input": line, "prediction": line["label"], "label": line["label"]} for line in headlines()
    ]
    (tmp_path / "audits.jsonl").write_text("\n".join(map(json.dumps, audits)))
    (tmp_path / "traffic.jsonl").write_text("\n".join(map(json.dumps, headlines() * 5)))
    port = free_port()
    streamnb.run("setup")
    streamnb.run("send", "--labelled", tmp_path / "audits.jsonl")
    streamnb.run("send", "--unlabelled", tmp_path / "traffic.jsonl")
    # A Redis that is not there makes a snapshot fail, which is one of the named series.
    changes = {
        "http": {"port": port},
        "redis": {"url": f"redis://127.0.0.1:{free_port()}"},
        "snapshots": {"interval": 1},
    }
    worker = streamnb.configured(changes).start("run")
    worker.wait_for(lambda: "listening" in worker.log(), "the worker to listen", 120)

    def lacking():
        with urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            families = text_string_to_metric_families(response.read().decode())
        samples = [sample for family in families for sample in family.samples]
        return [name for query in (*rules.values(), *queries) for name in unknown_in(query, samples)]

    try:
        worker.wait_for(lambda: not lacking(), "every series", 120)
    except TimeoutError:
        pytest.fail(f"/metrics lacks {lacking()}")


def unknown_in(query, samples):
    selectors = re.findall(r"\b((?:streamnb|process)_\w+)(?:\{(.*?)\})?", query)
    assert selectors, query
    grouped = {name for names in re.findall(r"by \((.*?)\)", query) for name in names.split(", ")} - {"job"}
    for metric, matchers in selectors:
        values = set(re.findall(r'(\w+)="(.*?)"', matchers))
        labels = (sample.labels for sample in samples if sample.name == metric)
        if not any(values <= own.items() and grouped <= own.keys() for own in labels):
            yield f"{metric}{{{matchers}}} by {sorted(grouped)}"
