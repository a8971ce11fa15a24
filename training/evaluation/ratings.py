"""Any agents at mixed tables: who wins when two meet, and Bradley-Terry ratings from that."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import choix
import numpy as np
from scipy.sparse.csgraph import connected_components

from training._common.progress import Progress, part_of, unseen
from training.evaluation.entrants import Agent, entrant
from training.evaluation.matches import Sets, deal_roots
from training.evaluation.referee import referee
from training.evaluation.results import tables_of, training_of

_ELO = 400 / math.log(10)
_RESAMPLES = 400
_MOST_BLOCKS = 2000


def draw_lineups(agents: int, size: int, sets: int, seed: int) -> np.ndarray:
    """An agent takes a second seat only where every agent has one."""
    rng = np.random.default_rng([seed, size])
    laps = rng.random((sets, -(-size // agents), agents)).argsort(axis=2).reshape(sets, -1)
    return rng.permuted(laps[:, :size], axis=1)


def wins_by_block(lineups: np.ndarray, shares: np.ndarray, agents: int) -> np.ndarray:
    """[block, a, b] is a's wins at tables with b, once for each seat of b. Sets stay whole."""
    blocks = min(len(lineups), _MOST_BLOCKS)
    wins = np.zeros((blocks, agents, agents))
    block = np.arange(len(lineups)) % blocks
    index = block[:, None, None], lineups[:, :, None], lineups[:, None, :]
    np.add.at(wins, index, shares.sum(axis=1)[:, :, None])
    return wins * (1 - np.eye(agents))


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
    rng, imagined = np.random.default_rng(seed), 1 - np.eye(len(rated))
    again = [
        fit_ratings(
            np.tensordot(rng.exponential(size=len(blocks)), blocks, 1)
            + imagined * (rng.gamma(0.5, size=imagined.shape) - 0.499),
            at,
        )
        for _ in range(_RESAMPLES)
    ]
    ratings = fit_ratings(blocks.sum(axis=0), at)
    bounds = np.quantile(again, [0.025, 0.975], axis=0)
    return {
        agent: {"rating": rating, "rating_ci": tuple(interval)}
        for agent, rating, interval in zip(
            rated.tolist(), ratings.tolist(), bounds.T.tolist(), strict=True
        )
    }


def tournament(
    agents: Sequence[Agent],
    players: Sequence[int],
    given_rules: Mapping[str, Any],
    anchor: str = "expert",
    progress: Progress = unseen,
    **options: Any,
) -> dict[str, Any]:
    """If the anchor is not among the agents, as many matches again are played with it."""
    tables, count, seed = tables_of(players, given_rules), len(agents), options["seed"]
    field = [entrant(agent, tables) for agent in agents]
    if len({each.name for each in field}) < max(count, 2) or not tables:
        raise ValueError(
            "A tournament needs two or more agents, each named once, and a table size."
        )
    if all(each.name != anchor for each in field):
        field.append(entrant(anchor, tables))
    names, policies = [each.name for each in field], [each.policy for each in field]
    played = asdict(tables[0])
    if len(players) > 1:
        played["num_players"] = list(players)
    blocks, wins = [], np.zeros((len(field), len(field)))
    seats, won, fair = np.zeros((3, count))
    stages = list(itertools.product(tables, sorted({count, len(field)})))
    with referee(**options) as play:
        for rules, entrants in stages:
            # The anchor's matches get deals of their own, which come after the others'.
            sets = len(deal_roots(seed, rules, options["matches"]))
            stages_so_far = 1 + entrants - count
            roots = deal_roots(seed, rules, stages_so_far * sets * rules.num_players)[-sets:]
            lineups = draw_lineups(entrants, rules.num_players, sets, seed)
            stage = Sets(policies, lineups, roots, rules, options["mode"])
            shares = play(stage, part_of(progress, 1 / len(stages))).shares
            blocks.append(wins_by_block(lineups, shares, len(field)))
            if entrants == count:
                wins += blocks[-1].sum(axis=0)
                np.add.at(won, lineups, shares.sum(axis=1))
                np.add.at(seats, lineups, rules.num_players)
                np.add.at(fair, lineups, 1)

    ratings, shares = rate(np.concatenate(blocks), names.index(anchor), seed), won / fair.clip(1)
    order = sorted(range(count), key=lambda i: -shares[i])
    in_rank = iter(sorted((i for i in order if i in ratings), key=lambda i: -ratings[i]["rating"]))
    order = [next(in_rank) if i in ratings else i for i in order]
    with np.errstate(invalid="ignore"):
        cross = (wins / (wins + wins.T))[np.ix_(order, order)]
    return {
        "players": list(players),
        "matches": int(fair.sum()),  # each match has one win to share
        "seed": seed,
        "mode": options["mode"],
        "rules": played,
        "anchor": anchor,
        "results": [
            {"agent": names[i]}
            | ratings.get(i, {"rating": None, "rating_ci": None})
            | {"seats_played": int(seats[i]), "fair_shares": float(shares[i])}
            | {"anchor": anchor, "rules": played}
            | training_of(policies[i])
            for i in order
        ],
        "cross_table": [[None if np.isnan(x) else float(x) for x in row] for row in cross],
    }
