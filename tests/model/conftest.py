import pytest

from streamnb.sample import headlines


@pytest.fixture(scope="session")
def sample():
    """Texts and labels: most of the bundled sample to learn, and the rest to be asked about."""
    lines = headlines()
    texts, labels = [line["text"] for line in lines], [line["label"] for line in lines]
    return texts[:-200], labels[:-200], texts[-200:], labels[-200:]
