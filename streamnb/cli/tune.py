"""`streamnb tune`."""

from streamnb.cli.common import Config, read_settings, say
from streamnb.cli.evaluate import Folds, LabelledFile, Seed, Split, TestShare, plan_of, read_dataset
from streamnb.cli.reading import reads_files
from streamnb.cli.rows import Strict
from streamnb.files.options import ReadOptions


@reads_files
def tune(
    file: LabelledFile,
    split: Split = None,
    folds: Folds = None,
    test_share: TestShare = None,
    seed: Seed = 0,
    strict: Strict = False,
    config: Config = None,
    *,
    reading: ReadOptions,
) -> None:
    """Search the settings on a labelled file, and print a config."""
    from streamnb.evaluation import tuning
    from streamnb.evaluation.config import tuned_config

    plan, settings = plan_of(split, folds, test_share, seed), read_settings(config)
    tuned = tuning.tune(read_dataset(settings, reading, strict, file), plan, tell=say)
    print(tuned_config(tuned, settings, config, reading), end="")
