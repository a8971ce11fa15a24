"""A score's parts: by the round of the match, and by who sat at the table.

Each function takes an outcome for each table size. The sizes count equally, as in the score.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from training.evaluation import intervals
from training.evaluation.matches import Outcome


@dataclass(frozen=True)
class Part:
    """The score in some of a task's rounds or matches."""

    score: float
    """A share, as in `Score`."""
    score_ci: tuple[float, float]
    """A 95% interval."""
    matches: int
    """The matches that it comes from."""


def _match_scores(outcome: Outcome, is_race: bool) -> np.ndarray:
    """By set and rotation: the agent's share of the win, or of the races not lost."""
    if is_race:
        return 1 - outcome.races_lost[:, :, 0] / outcome.races_lost.sum(axis=2)
    return outcome.shares[:, :, 0]


def _part(scores: Sequence[np.ndarray], counts: Sequence[np.ndarray]) -> Part:
    """For each table size, by set and rotation: the matches' scores, and which of them count."""
    amounts = np.sum([(s * c).mean(axis=1) for s, c in zip(scores, counts, strict=True)], axis=0)
    weights = np.sum([each.mean(axis=1) for each in counts], axis=0)
    return Part(
        score=float(amounts.sum() / weights.sum()),
        score_ci=intervals.ratio_interval(amounts, weights),
        matches=sum(int(each.sum()) for each in counts),
    )


def _round_scores(outcome: Outcome, is_race: bool, rounds: int) -> np.ndarray:
    """By set, rotation and round: the agent's share of the round's win, or if it got a spoon."""
    points = outcome.points_by_round
    lowest = points == points.min(axis=1, keepdims=True)
    scores = np.zeros((*outcome.rounds.shape, rounds))
    played = np.arange(rounds) < outcome.rounds[:, :, None]
    scores[played] = lowest[:, 0] if is_race else lowest[:, 0] / lowest.sum(axis=1)
    return scores


def by_round(outcomes: Sequence[Outcome], is_race: bool) -> list[Part]:
    rounds = max(int(each.rounds.max()) for each in outcomes)
    scores = [_round_scores(each, is_race, rounds) for each in outcomes]
    return [
        _part([each[:, :, number] for each in scores], [each.rounds > number for each in outcomes])
        for number in range(rounds)
    ]


def by_opponent(outcomes: Sequence[Outcome], is_race: bool) -> dict[str, Part]:
    scores = [_match_scores(each, is_race) for each in outcomes]
    opponents = [each.names[:, :, 1:] for each in outcomes]
    names = sorted({str(name) for each in opponents for name in np.unique(each)})
    return {
        name: _part(scores, [(each == name).any(axis=2) for each in opponents]) for name in names
    }


def across_runs(parts: Sequence[Part]) -> Part:
    """One part of a method, from that part of each of its runs."""
    scores = np.array([part.score for part in parts])
    low, high = np.mean([part.score_ci for part in parts], axis=0)
    interval = intervals.across_runs(scores, (float(low), float(high)))
    return Part(float(scores.mean()), interval, min(part.matches for part in parts))
