"""The systems that streamnb is measured against, behind one interface. They need the `peers` extra."""

from benchmarks.peers.base import Answers, System
from benchmarks.peers.fast_text import FastText
from benchmarks.peers.river_nb import River
from benchmarks.peers.scikit import SVM, Recipe
from benchmarks.peers.vowpal import VowpalWabbit

__all__ = ["SVM", "Answers", "FastText", "Recipe", "River", "System", "VowpalWabbit"]
