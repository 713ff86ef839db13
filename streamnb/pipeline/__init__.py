"""Batches of records in, batches of records out. The worker, the commands and the console share it."""

from streamnb.pipeline.outcomes import Learned, Outgoing, Scored
from streamnb.pipeline.pipeline import Pipeline

__all__ = ["Learned", "Outgoing", "Pipeline", "Scored"]
