"""Whether accepted predictions meet their targets, and how well drift is caught. One table a section."""

import argparse

from benchmarks import corpora
from benchmarks.decisions import drift, reposts, review, shifts, targets
from benchmarks.decisions.harness import Data

SECTIONS = {
    "corpora": targets.every_corpus,
    "coverage": targets.coverage,
    "few-labels": targets.few_labels,
    "reposts": reposts.reposts,
    "class-mix": shifts.class_mix,
    "review": review.review_loop,
    "recall": shifts.recall,
    "foreign-text": shifts.foreign_text,
    "drift-delay": drift.drift_delay,
    "false-alarms": drift.false_alarms,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decisions", description=__doc__)
    corpora.add_option(parser)
    parser.add_argument("--sections", nargs="+", choices=list(SECTIONS), default=list(SECTIONS))
    parser.add_argument("--validate", action="store_true", help="measure on a fifth of train, not on test")
    parser.add_argument("--draws", type=int, default=20, help="for few-labels and recall; reposts take half")
    options = parser.parse_args()

    data = Data(options.corpora, options.validate, options.draws)
    for name in options.sections:
        print(f"## {name}\n\n{SECTIONS[name].__doc__}\n\n{SECTIONS[name](data)}\n", flush=True)


if __name__ == "__main__":
    main()
