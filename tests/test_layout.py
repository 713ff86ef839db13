import ast
from pathlib import Path

import streamnb

PACKAGE = Path(streamnb.__file__).parent
LAYERS = [
    "__main__",
    "cli",
    "console",
    "desk",
    "demo",
    "estimator",
    "worker",
    "evaluation",
    "kafka",
    "snapshots",
    "files",
    "pages",
    "pipeline",
    "messages",
    "classifier",
    "learner",
    "arguments",
    "shortcut",
    "archive",
    "decisions",
    "model",
    "text",
    "compiled",
    "settings",
    "sample",
    "times",
    "durable",
    "errors",
]
NETWORK = {"socket", "http", "redis", "kafka", "confluent_kafka"}


def imports():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if part != "__init__" else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((part, f"{module}{alias.name}".split(".")) for alias in node.names)


def test_imports_point_down():
    upward = {
        (part, name[1])
        for part, name in imports()
        if name[0] == "streamnb" and name[1:] and name[1] in LAYERS[: LAYERS.index(part)]
    }
    assert upward == set()


def test_nothing_from_the_pipeline_down_imports_a_network_library():
    low = LAYERS[LAYERS.index("pipeline") :]
    assert {(part, name[0]) for part, name in imports() if part in low and name[0] in NETWORK} == set()
