"""Any agents at mixed tables: who wins when two meet, and Bradley-Terry ratings from that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import choix
import numpy as np

from training.evaluation.matches import Sets, deal_roots
from training.evaluation.results import Agent, named, referee, tables_of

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


def fit_ratings(wins: np.ndarray) -> np.ndarray:
    """Elo, with the average winner at 0. An imagined half win each way keeps them finite."""
    strengths = choix.ilsr_pairwise_dense(wins + (1 - np.eye(len(wins))) / 2, max_iter=5000)
    return _ELO * (strengths - np.average(strengths, weights=wins.sum(axis=1) + 1e-9))


def tournament(
    agents: Sequence[Agent], players: Sequence[int], given_rules: Mapping[str, Any], **options: Any
) -> dict[str, Any]:
    tables = tables_of(players, given_rules)
    if len(set(agents)) < max(len(agents), 2) or not tables:
        raise ValueError(
            "A tournament needs two or more agents, each named once, and a table size."
        )
    names, policies = zip(*(named(agent, tables[0]) for agent in agents), strict=True)
    played = asdict(tables[0]) | ({"num_players": list(players)} if len(players) > 1 else {})
    count, seed = len(names), options["seed"]
    by_table, seats, won, fair = [], np.zeros(count), np.zeros(count), np.zeros(count)
    with referee(**options) as play:
        for rules in tables:
            roots = deal_roots(seed, rules, options["matches"])
            lineups = draw_lineups(count, rules.num_players, len(roots), seed)
            shares = play(Sets(policies, lineups, roots, rules, options["mode"])).shares
            by_table.append(wins_by_block(lineups, shares, count))
            np.add.at(won, lineups, shares.sum(axis=1))
            np.add.at(seats, lineups, rules.num_players)
            np.add.at(fair, lineups, 1)

    # A Bayesian bootstrap over sets, which unlike the plain one never drops an agent's few wins.
    rng, blocks = np.random.default_rng(seed), np.concatenate(by_table)
    wins, imagined = blocks.sum(axis=0), 1 - np.eye(count)
    again = [
        fit_ratings(
            np.tensordot(rng.exponential(size=len(blocks)), blocks, 1)
            + imagined * (rng.gamma(0.5, size=wins.shape) - 0.499)
        )
        for _ in range(_RESAMPLES)
    ]
    ratings, (low, high) = fit_ratings(wins), np.quantile(again, [0.025, 0.975], axis=0)
    order = np.argsort(-ratings, kind="stable")
    with np.errstate(invalid="ignore"):
        cross = (wins / (wins + wins.T))[np.ix_(order, order)]
    return {
        "players": list(players),
        "matches": int(fair.sum()),  # each match has one win to share
        "seed": seed,
        "mode": options["mode"],
        "rules": played,
        "results": [
            {
                "agent": names[i],
                "rating": float(ratings[i]),
                "rating_ci": (float(low[i]), float(high[i])),
                "seats_played": int(seats[i]),
                "fair_shares": float(won[i] / max(fair[i], 1)),
                "rules": played,
            }
            for i in order
        ],
        "cross_table": [[None if np.isnan(x) else float(x) for x in row] for row in cross],
    }
