"""One seeded run through every kind of fault. After each, both models' outputs and labels are checked."""

from contextlib import ExitStack

import pytest

from tests.faults.fleet import Fleet
from tests.faults.rig import BROKER_FAULTS, FLEET_FAULTS, started_rig


@pytest.fixture(scope="module")
def spare():
    """Holds the rig while it is sound."""
    with ExitStack() as stack:
        stack.rig = None
        yield stack


@pytest.fixture
def rig(spare, request, tmp_path):
    """The rig of the test before, unless that failed: one fault must not fail the rest."""
    spare.rig = spare.rig or spare.enter_context(started_rig(tmp_path, seed=1))
    failures = request.session.testsfailed
    yield spare.rig
    if request.session.testsfailed > failures:
        spare.rig = None
        spare.close()


@pytest.mark.parametrize("fault", FLEET_FAULTS + BROKER_FAULTS, ids=lambda fault: fault.__name__)
def test_every_message_has_one_output_and_every_label_counts_once(rig, fault):
    rig.strike(fault)


def test_the_workers_end_with_the_model_that_learn_makes_of_the_same_labels(rig):
    rig.on_each(Fleet.finish)
