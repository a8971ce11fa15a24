"""Any agents at mixed tables: who wins when two meet, and Bradley-Terry ratings from that."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import choix
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from spoons_env import Rules
from training._common.progress import Progress, part_of
from training.evaluation.entrants import Entrant
from training.evaluation.play import Sets, deal_roots, referee
from training.evaluation.results import about
from training.evaluation.table import Table, joined

_ELO = 400 / math.log(10)
_RESAMPLES, _MOST_BLOCKS = 400, 2000


def wins_by_block(rows: pd.DataFrame, agents: Sequence[str]) -> np.ndarray:
    """[block, a, b] is a's wins at tables with b, once for each seat of b. Sets stay whole."""
    by_set = (
        rows.assign(seats=1 / rows["players"]).groupby(["set", "agent"])[["win", "seats"]].sum()
    )
    wins, seats = (by_set[c].unstack().reindex(columns=agents).fillna(0).to_numpy() for c in by_set)
    step = min(len(wins), _MOST_BLOCKS)
    blocks = [wins[block::step].T @ seats[block::step] for block in range(step)]
    return np.array(blocks) * (1 - np.eye(len(agents)))


def fit_ratings(wins: np.ndarray, anchor: int = 0) -> np.ndarray:
    """Elo, with the anchor at 0. An imagined half win each way keeps them finite."""
    strengths = choix.ilsr_pairwise_dense(wins + (1 - np.eye(len(wins))) / 2, max_iter=5000)
    return _ELO * (strengths - strengths[anchor])


def rate(blocks: np.ndarray, anchor: int, seed: int) -> dict[int, dict[str, Any]]:
    """Rate the agents that wins both ways link to the anchor. Nothing bounds any other's rating."""
    groups = connected_components(blocks.sum(axis=0) > 0, connection="strong")[1]
    rated = np.flatnonzero(groups == groups[anchor])
    if len(rated) == 1:
        return {anchor: {"rating": 0.0, "rating_ci": (0.0, 0.0)}}
    blocks, at = blocks[:, rated[:, None], rated], rated.tolist().index(anchor)
    # A Bayesian bootstrap over sets, which unlike the plain one never drops an agent's few wins.
    rng, again = np.random.default_rng(seed), []
    for _ in range(_RESAMPLES):
        wins = np.tensordot(rng.exponential(size=len(blocks)), blocks, 1)
        imagined = (1 - np.eye(len(rated))) * (rng.gamma(0.5, size=wins.shape) - 0.499)
        again.append(fit_ratings(wins + imagined, at))
    ratings = fit_ratings(blocks.sum(axis=0), at).tolist()
    bounds = np.quantile(again, [0.025, 0.975], axis=0).T.tolist()
    return {
        agent: {"rating": rating, "rating_ci": tuple(interval)}
        for agent, rating, interval in zip(rated.tolist(), ratings, bounds, strict=True)
    }


def play_stages(
    field: Sequence[Entrant], count: int, tables: list[Rules], progress: Progress, **options: Any
) -> list[Table]:
    """The first `count` play. If the anchor follows them, as many matches again include it."""
    players = [each.policy for each in field], [each.labels for each in field]
    stages, played = [*itertools.product(tables, sorted({count, len(field)}))], []
    with referee(**options) as play:
        for rules, entrants in stages:
            size, seed = rules.num_players, options["seed"]
            sets, rng = math.ceil(options["matches"] / size), np.random.default_rng([seed, size])
            # An agent takes a second seat only where every agent has one.
            laps = rng.random((sets, math.ceil(size / entrants), entrants)).argsort(axis=2)
            lineups = rng.permuted(laps.reshape(sets, -1)[:, :size], axis=1)
            first = sets * (entrants - count)  # the anchor's matches get deals of their own
            roots = deal_roots(seed, size, first + sets)[first:]
            stage = Sets(*players, lineups, roots, rules, options["mode"], size, first=first)
            played.append(play(stage, part_of(progress, 1 / len(stages))))
    return played


def standings(
    field: Sequence[Entrant], count: int, stages: Sequence[Table], anchor: str, seed: int
) -> dict[str, Any]:
    """The `matches`, the `results` from best to worst, and the `cross_table` in their order."""
    names = [each.spec.name for each in field]
    blocks = [wins_by_block(each.matches, names) for each in stages]
    rated = rate(np.concatenate(blocks), names.index(anchor), seed)
    without_anchor = slice(None, None, 1 + len(field) - count)
    rows = joined(stages[without_anchor]).matches
    results: list[dict[str, Any]] = []
    for number, name in enumerate(names[:count]):
        own = rows[rows["agent"] == name]
        shares = float(own["win"].sum() / max((1 / own["players"]).sum(), 1))
        row = {"agent": name} | rated.get(number, {"rating": None, "rating_ci": None})
        row |= {"seats_played": len(own), "fair_shares": shares} | about(field[number].policy)
        for kind in ("unanswered", "replayed"):
            row[kind] = sum(each.replies[name, kind] for each in stages)
        results.append(row)
    # An agent with no rating keeps the place that its wins give it.
    order = sorted(range(count), key=lambda number: -results[number]["fair_shares"])
    in_rank = iter(sorted((n for n in order if n in rated), key=lambda n: -rated[n]["rating"]))
    order = [next(in_rank) if number in rated else number for number in order]
    wins = np.concatenate(blocks[without_anchor]).sum(axis=0)[np.ix_(order, order)]
    cross = np.ma.divide(wins, wins + wins.T).tolist()  # None where two never met
    matches = round(rows["win"].sum())  # each has one win to share
    return {"matches": matches, "results": [results[n] for n in order], "cross_table": cross}
