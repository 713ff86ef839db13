import os
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from streamnb.settings import load_settings
from tests.support.usage import require_parses
from tools.programs import require

TOKEN = "0123456789abcdef"


def printed(*command, **environment):
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def settings_with(deploy, monkeypatch, environment):
    for key in [key for key in os.environ if key.startswith("STREAMNB_")]:
        monkeypatch.delenv(key)
    for key, value in environment.items():
        monkeypatch.setenv(key, value)
    return load_settings(deploy / "streamnb.toml")


@pytest.fixture(scope="module")
def services(deploy):
    command = (
        require("docker-compose"),
        "--file",
        deploy / "compose.yaml",
        "--profile",
        "monitoring",
        "config",
    )
    return yaml.safe_load(printed(*command, CONSOLE_TOKEN=TOKEN))["services"]


@pytest.fixture(scope="module")
def resources(deploy):
    found = yaml.safe_load_all(printed(require("kubectl"), "kustomize", deploy))
    return {(one["kind"], one["metadata"]["name"]): one for one in found}


def pods(resources):
    return [
        one["spec"]["template"]["spec"]
        for (kind, _), one in resources.items()
        if kind in ("Deployment", "Job")
    ]


def test_the_dockerfile_passes_hadolint(deploy):
    assert printed(Path(sys.executable).with_name("hadolint"), deploy / "Dockerfile") == ""


def test_compose_runs_commands_that_exist_with_settings_that_are_valid(deploy, services, monkeypatch):
    for name in ("setup", "worker", "console"):
        require_parses(services[name]["command"])
        assert services[name]["read_only"]
        settings = settings_with(deploy, monkeypatch, services[name]["environment"])
        advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
        assert f"://{settings.kafka.bootstrap_servers}" in advertised
    assert settings.console.token.get_secret_value() == TOKEN


def test_compose_publishes_nothing_beyond_this_machine_and_mounts_files_that_exist(deploy, services):
    written = yaml.safe_load((deploy / "compose.yaml").read_text())["services"]
    assert written.keys() == services.keys()
    assert {port.split(":")[0] for one in written.values() for port in one.get("ports", ())} == {"127.0.0.1"}
    mounted = [volume.split(":")[0] for one in written.values() for volume in one.get("volumes", ())]
    assert {(deploy / path).exists() for path in mounted if path.startswith(".")} == {True}


def test_the_built_in_kubernetes_resources_match_their_schemas(resources):
    built_in = [one for (kind, _), one in resources.items() if kind != "ScaledObject"]
    assert len(built_in) == 8
    for one in built_in:
        kubernetes_validate.validate(one, "1.31", strict=True)


def test_every_pod_runs_a_command_that_exists_without_root_or_a_writable_image(resources):
    assert len(pods(resources)) == 3
    for pod in pods(resources):
        (container,) = pod["containers"]
        require_parses(container["args"])
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert pod["enableServiceLinks"] is False


def test_scaling_and_probes_follow_the_settings(deploy, resources, monkeypatch):
    pod = resources["Deployment", "streamnb-worker"]["spec"]["template"]["spec"]
    (worker,) = pod["containers"]
    addresses = resources["ConfigMap", worker["envFrom"][0]["configMapRef"]["name"]]["data"]
    settings = settings_with(deploy, monkeypatch, addresses)
    scaling = resources["ScaledObject", "streamnb-worker"]["spec"]
    trigger = scaling["triggers"][0]["metadata"]
    assert (trigger["consumerGroup"], trigger["topic"]) == (settings.name, *settings.topic_names.unlabelled)
    assert addresses[trigger["bootstrapServersFromEnv"]] == settings.kafka.bootstrap_servers
    (setup,) = resources["Job", "streamnb-setup"]["spec"]["template"]["spec"]["containers"]
    assert 2 * scaling["maxReplicaCount"] == int(setup["args"][-1])
    compose = yaml.safe_load((deploy / "compose.yaml").read_text())
    assert compose["services"]["setup"]["command"] == setup["args"]
    assert worker["ports"][0]["containerPort"] == settings.http.port
    (console,) = resources["Deployment", "streamnb-console"]["spec"]["template"]["spec"]["containers"]
    assert console["ports"][0]["containerPort"] == settings.console.port
