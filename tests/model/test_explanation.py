from itertools import pairwise

import numpy as np
import pytest

from streamnb import Classifier, InputError, Settings

TEXT = "<p>ＧＤＰ與央行</p> 降準 http://t.cn/x 但是球队不输，股市股市"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"text": {"tokenizer": "both", "ngrams": (1, 3)}},
        {
            "text": {
                "tokenizer": "words",
                "remove_stop_words": True,
                "join_negations": True,
                "contrast_weight": 2,
            }
        },
        {"text": {"ngrams": (2, 2)}, "model": {"correction": False}},
        {"model": {"kind": "bernoulli"}},
        {"model": {"kind": "complement"}},
    ],
    ids=str,
)
def test_pieces_of_the_original_text_sum_to_the_score(sample, settings):
    model = Classifier(Settings(**settings))
    model.learn(*sample[:2])
    assert model.explain(TEXT).label == model.predict([TEXT]).labels[0]
    scores = model.table.score(model.featurizer.features([TEXT]))[0][0, : len(model.classes)]
    for label, score in zip(model.classes, scores, strict=True):
        explained = model.explain(TEXT, label)
        assert sum(piece.weight for piece in explained.pieces) == pytest.approx(explained.score)
        assert explained.score + explained.bias == pytest.approx(score - scores.mean(), abs=1e-3)
        assert all(piece.text == TEXT[piece.start : piece.end] != "" for piece in explained.pieces)
        assert all(one.end <= other.start for one, other in pairwise(explained.pieces))


def test_evidence_pushes_for_and_against(sample):
    model = Classifier()
    model.learn(*sample[:2])
    shown = model.explain("央行，球队", "财经").as_dict(top=2)
    assert {piece["text"]: piece["weight"] > 0 for piece in shown["pieces"]} == {"央行": True, "球队": False}
    assert sum(piece["weight"] for piece in shown["pieces"]) + shown["rest"] == pytest.approx(shown["score"])


def test_fields_are_pieces_too(sample):
    texts, labels = sample[:2]
    model = Classifier(Settings(fields={"categorical": ["site"], "numeric": ["reposts"]}))
    reposts = np.random.default_rng(0).normal([100 if label == "体育" else 0 for label in labels], 20)
    model.learn(texts, labels, fields={"site": labels, "reposts": reposts})
    explained = model.explain(TEXT, "体育", {"site": "体育", "reposts": 100})
    assert {piece.text for piece in explained.pieces if piece.start is None and piece.weight > 0} == {
        "site",
        "reposts",
    }
    scores = model.table.score(model.featurizer.features([TEXT], {"site": ["体育"], "reposts": [100]}))[0][
        0, :6
    ]
    expected = scores[model.classes.index("体育")] - scores.mean()
    assert explained.score + explained.bias == pytest.approx(expected, abs=1e-3)


def test_nothing_known_explains_nothing_and_an_unknown_class_is_refused(sample):
    model = Classifier()
    assert model.explain("央行").pieces == []
    model.learn(*sample[:2])
    assert model.explain(" ").label is None
    with pytest.raises(InputError, match="no class '军事'"):
        model.explain("央行", "军事")
