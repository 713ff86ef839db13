"""Print streamnb's speed beside its peers' as Markdown. Needs Linux and a quiet machine."""

import argparse
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpora
from benchmarks.speed.measure import Plan
from benchmarks.speed.report import Report, machine

SECTIONS = ("library", "options", "commands", "worker", "scale", "growth")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    corpora.add_option(parser)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--quick", action="store_true", help="a smoke run: a tenth of the input, once")
    options = parser.parse_args()

    report, failed = Report(), []
    with TemporaryDirectory(prefix="streamnb-bench-") as folder:
        plan = Plan(options.corpora, Path(folder), options.quick)
        for section in options.sections:
            start = time.monotonic()
            try:
                import_module(f"benchmarks.speed.{section}").run(plan, report)
            except KeyboardInterrupt:
                failed.append(section)
                break
            except Exception:
                # The other sections' figures are still worth having.
                traceback.print_exc()
                failed.append(section)
            print(f"{section}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    print(f"## Speed\n\nMeasured by `make bench` on {machine()}\n")
    if options.quick:
        print("**A smoke run: these figures are not fit to quote.**\n")
    if failed:
        print(f"**Sections that did not finish: {', '.join(failed)}.**\n")
    print(
        "Each ratio compares runs on one core, taken in turn. A figure is the median of 3 to 11 rounds, "
        f"and ± is half of their range; a figure without ± is one run.\n\n{report}"
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
