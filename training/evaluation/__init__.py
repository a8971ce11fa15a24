"""Matches, intervals, ratings, reports and plots."""

from training.evaluation.results import Result, evaluate

__all__ = ["Result", "evaluate"]
