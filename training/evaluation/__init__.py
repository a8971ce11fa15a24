"""Play gives a table of matches, `stats` counts it, and `report` shows the counts."""

from training.evaluation.results import Result, evaluate
from training.evaluation.stats import Part, by, difference, estimate

__all__ = ["Part", "Result", "by", "difference", "estimate", "evaluate"]
