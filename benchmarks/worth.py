"""What each option is worth: accuracy against the defaults, on the last fifth of each train split."""

import argparse
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks import corpora
from benchmarks.corpora import Split
from benchmarks.table import markdown
from streamnb import Classifier, Settings

GROUPS = {
    "Headlines": ("thucnews", "tnews", "weibo_hot"),
    "Sentiment": ("weibo2018", "hotel", "waimai", "openrice"),
    "Long text": ("fudan", "iflytek"),
    "English": ("sms_en",),
}

OPTIONS: list[dict[str, dict[str, Any]]] = [
    {"model": {"correction": False}},
    {"model": {"correction": False, "idf": True}},
    {"model": {"correction": False, "kind": "complement"}},
    {"model": {"correction": False, "kind": "bernoulli"}},
    {"model": {"kind": "complement"}},
    {"model": {"kind": "bernoulli"}},
    {"model": {"idf": False}},
    {"model": {"alpha": 1}},
    {"model": {"prior": "uniform"}},
    {"model": {"min_df": 2}},
    {"model": {"max_df": 0.2}},
    {"model": {"select": "chi2", "select_top": 20_000}},
    {"model": {"select": "mutual_information", "select_top": 20_000}},
    {"model": {"half_life": "180d"}},
    {"text": {"term_frequency": "presence"}},
    {"text": {"term_frequency": "counts"}},
    {"text": {"ngrams": [1, 1]}},
    {"text": {"ngrams": [1, 3]}},
    {"text": {"hash_bits": 18}},
    {"text": {"tokenizer": "words"}},
    {"text": {"tokenizer": "both"}},
    {"text": {"remove_stop_words": True}},
    {"text": {"join_negations": True}},
    {"text": {"contrast_weight": 2}},
    {"limits": {"memory_bytes": 1 << 20}},
]


def percent_right(train: Split, options: dict[str, Any], labelled_share: float = 0.8) -> float:
    """NaN where the option needs times that the corpus lacks."""
    settings = Settings(**options)
    if settings.model.half_life and not train.times:
        return np.nan
    cut, labelled = int(0.8 * len(train)), int(labelled_share * len(train))
    model = Classifier(settings)
    times = train.times[:labelled] if train.times else None
    model.learn(train.texts[:labelled], train.labels[:labelled], train.ids[:labelled], times)
    if settings.model.self_training:
        model.self_train(train.texts[labelled:cut], train.ids[labelled:cut])
    model.refit()
    answers = zip(model.predict(train.texts[cut:]).labels, train.labels[cut:], strict=True)
    return 100 * fmean(guess == label for guess, label in answers)


def spelt(options: dict[str, dict[str, Any]]) -> str:
    pairs = (f"{section}.{key} = {value!r}" for section, own in options.items() for key, value in own.items())
    return ", ".join(f"`{pair.lower()}`".replace("'", '"') for pair in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.worth", description=__doc__)
    corpora.add_option(parser)
    folder = parser.parse_args().corpora

    def row(measure: Callable[[Split], float]) -> np.ndarray:
        return np.array(
            [measure(corpora.load(folder, name).train) for names in GROUPS.values() for name in names]
        )

    def cells(values: np.ndarray, form: str) -> list[str]:
        parts = [*np.split(values, np.cumsum([len(names) for names in GROUPS.values()])[:-1]), values]
        return ["" if np.isnan(part).all() else format(np.nanmean(part), form) for part in parts]

    defaults = row(lambda train: percent_right(train, {}))
    rows = [["The defaults, percent right", *cells(defaults, ".1f")]]
    for options in OPTIONS:
        scores = row(lambda train, options=options: percent_right(train, options))
        rows.append([spelt(options), *cells(scores - defaults, "+z.1f")])
    guessing = {"model": {"self_training": {}}}
    gains = row(lambda train: percent_right(train, guessing, 0.08) - percent_right(train, {}, 0.08))
    rows.append(["`model.self_training`, with a tenth labelled", *cells(gains, "+z.1f")])
    print(markdown(["Setting", *GROUPS, "All"], rows))


if __name__ == "__main__":
    main()
