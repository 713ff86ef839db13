import math

from streamnb.console.checkpoint import Checkpoint, CheckpointFile
from streamnb.console.queue import Item
from streamnb.settings.root import validated

ITEM = Item(2**64 - 1, b"{}", "文", {"site": "微博"}, "n1", 1.0, priority=math.inf, skipped_by=frozenset("a"))
SAVED = Checkpoint({"topic": {0: 7}}, [ITEM], {"1h": {3: {("", None, "abstain"): 2}}}, [b"{}"])


def file_in(folder, topic_id="one", **settings):
    return CheckpointFile(validated({"console": {"directory": folder}} | settings), topic_id)


def test_a_checkpoint_comes_back_only_for_the_same_topic_and_identities(tmp_path):
    file_in(tmp_path).save(SAVED)
    assert file_in(tmp_path).load() == SAVED
    assert file_in(tmp_path, "another").load() == Checkpoint()
    assert file_in(tmp_path, fields={"id": "mid"}).load() == Checkpoint()


def test_a_damaged_checkpoint_is_reported_and_passed_over(tmp_path, caplog):
    file_in(tmp_path).save(SAVED)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    assert file_in(tmp_path).load() == Checkpoint()
    assert path.name in caplog.text
