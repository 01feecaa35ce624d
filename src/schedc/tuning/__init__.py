"""Searching a schedule's parameters for the fastest correct candidate."""

from schedc.tuning.results import Candidate, Status, Tuning
from schedc.tuning.search import tune

__all__ = ["Candidate", "Status", "Tuning", "tune"]
