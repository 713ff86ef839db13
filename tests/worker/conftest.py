from contextlib import closing

import pytest

from tests.worker.deployment import Deployment


@pytest.fixture
def bare(streamnb):
    """A model with no topics yet."""
    with closing(Deployment(streamnb.settings)) as made:
        yield made


@pytest.fixture
def model(bare):
    """A model whose topics exist, with one partition each, and hold its labels."""
    bare.create()
    bare.teach()
    return bare


@pytest.fixture(params=["confluent", "kafka-python"])
def client(request):
    """The settings that choose each client."""
    return {"kafka": {"client": request.param}}
