import pytest

from streamnb.kafka import Cluster
from streamnb.settings.root import validated


@pytest.fixture(params=["confluent", "kafka-python"])
def client(request):
    return request.param


@pytest.fixture
def connect(client, name):
    """Makes clusters of this test's client and name, and closes them afterwards."""
    made = []

    def connect(servers, **more):
        kafka = {"bootstrap_servers": servers, "client": client, "session_timeout": 2, **more}
        made.append(Cluster(validated({"name": name, "kafka": kafka})))
        return made[-1]

    yield connect
    for cluster in made:
        cluster.close()


@pytest.fixture(params=["kafka", "kafka3"])
def cluster(request, connect):
    return connect(request.getfixturevalue(request.param).servers)
