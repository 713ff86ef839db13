import pytest

from tests.console.desk import deployed


@pytest.fixture
def deployment(streamnb):
    return deployed(streamnb)
