from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def deploy(pytestconfig):
    return Path(pytestconfig.rootpath, "deploy")
