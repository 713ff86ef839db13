"""From raw text to hashed features: folding, segmenting and the hashing kernel."""

from streamnb.text.features import Features
from streamnb.text.featurizer import Featurizer
from streamnb.text.folding import fold

__all__ = ["Features", "Featurizer", "fold"]
