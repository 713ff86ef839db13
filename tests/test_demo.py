from streamnb.demo import NEW_CLASS, Demo
from tests.support import Streamnb


def test_accuracy_and_coverage_rise_on_headlines_that_are_never_learned():
    demo = Demo()
    told = "\n".join(demo.run())
    first, last = demo.measures[0], demo.measures[-1]
    assert last.accuracy > first.accuracy + 0.1
    assert last.coverage > first.coverage + 0.1
    assert last.precision > 0.88
    assert "The model is exactly what it was" in told
    model = demo.pipeline.classifiers[""]
    assert NEW_CLASS in model.classes
    before = model.fingerprint()
    model.retract(*zip(*((message["id"], message["text"]) for message in demo.held_back), strict=True))
    assert model.fingerprint() == before


def test_the_command_tells_its_story_whatever_is_set_for_a_real_model(tmp_path):
    done = Streamnb(tmp_path, {"fields": {"text": "正文"}, "tasks": {"topic": {}}}).run("demo")
    assert "coverage" in done.stdout
