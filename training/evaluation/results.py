"""Duplicate evaluation: each set of deals is played with the agent in every seat."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from spoons_env._checks import MAX_SEED, one_of, whole
from spoons_env.batch.askers import asker_for, policy_name
from spoons_env.batch.runner import MODES
from spoons_env.batch.threads import MAX_THREADS
from spoons_env.bots import Policy, PolicyError
from spoons_env.rules import rules_from
from training import intervals
from training._cli import cores, require
from training.agents import load
from training.intervals import Interval
from training.matches import MAX_MATCHES, Outcome, Sets, deal_roots, play

__all__ = ["Result", "evaluate"]

Agent = Policy | str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    """One seat of an agent against a table of one opponent."""

    agent: str
    against: str
    players: int
    matches: int
    seed: int
    mode: str
    """How networks chose: "sampled" or "greedy"."""
    etiquette: bool
    win_rate: float
    """Ties count as their share."""
    win_rate_ci: Interval
    fair_shares: float
    """The win rate over 1/players."""
    points_per_round: float
    races_lost: float
    """The share of spoon races that the agent lost."""
    rounds: int
    blocked_rounds: float
    """The share of rounds that ended blocked."""
    duplicate_gain: float | None
    """How many independent matches each of these is worth; None if the sets do not vary."""
    by_set: np.ndarray = field(repr=False, compare=False)
    """The agent's win rate in each set of deals."""

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "by_set"}


def named(agent: Agent) -> tuple[str, Policy]:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent), load(agent)
    asker_for(agent)
    return policy_name(agent), agent


@contextmanager
def referee(
    matches: int, seed: int, mode: str, threads: int | None, ray: str | None
) -> Iterator[Callable[[Sets], Outcome]]:
    """Checks the options that all evaluations share, and gives the function that plays sets."""
    whole("matches", matches, 1, MAX_MATCHES)
    whole("seed", seed, 0, MAX_SEED)
    one_of("mode", mode, MODES)
    threads = whole(
        "threads", min(cores(), MAX_THREADS) if threads is None else threads, 1, MAX_THREADS
    )
    try:
        if ray is None:
            yield lambda sets: play(sets, threads)
        else:
            require("ray")
            from training import cluster

            with cluster.connected(ray):
                yield cluster.play
    except PolicyError as error:
        raise PolicyError(f"{error}\nEvaluation seed: {seed}.") from error.__cause__


def _summarise(names: tuple[str, str], sets: Sets, seed: int, outcome: Outcome) -> Result:
    shares, size = outcome.shares[:, :, 0], sets.rules.num_players
    by_set, rounds = shares.mean(axis=1), int(outcome.rounds.sum())
    return Result(
        *names,
        players=size,
        matches=shares.size,
        seed=int(seed),
        mode=sets.mode,
        etiquette=sets.rules.etiquette,
        win_rate=float(by_set.mean()),
        win_rate_ci=intervals.rate_interval(by_set),
        fair_shares=float(by_set.mean() * size),
        points_per_round=int(outcome.points[:, :, 0].sum()) / rounds,
        races_lost=int(outcome.races_lost[:, :, 0].sum()) / max(int(outcome.races_lost.sum()), 1),
        rounds=rounds,
        blocked_rounds=int(outcome.blocked.sum()) / rounds,
        duplicate_gain=float(shares.var() / size / by_set.var()) if by_set.var() > 1e-12 else None,
        by_set=by_set,
    )


def evaluate_all(
    agents: Sequence[Agent],
    against: Sequence[Agent],
    players: Sequence[int],
    *,
    matches: int = 10_000,
    seed: int = 0,
    mode: str = "sampled",
    threads: int | None = None,
    ray: str | None = None,
    **rules: Any,
) -> list[Result]:
    """Every agent against every opponent at every table size, all on the same deals."""
    if not (agents and against and players):
        raise ValueError("Name at least one agent, one opponent and one table size.")
    tables = [rules_from(rules | {"num_players": size}) for size in players]
    contenders, opponents = [named(a) for a in agents], [named(a) for a in against]
    results = []
    with referee(matches, seed, mode, threads, ray) as play_sets:
        for agent, opponent, table in itertools.product(contenders, opponents, tables):
            roots = deal_roots(seed, table, matches)
            lineups = np.tile(np.arange(table.num_players) > 0, (len(roots), 1)).astype(int)
            sets = Sets((agent[1], opponent[1]), lineups, roots, table, mode)
            results.append(_summarise((agent[0], opponent[0]), sets, seed, play_sets(sets)))
    return results


def evaluate(
    policy: Agent,
    against: Agent = "expert",
    players: int | None = None,
    matches: int = 10_000,
    seed: int = 0,
    *,
    mode: str = "sampled",
    threads: int | None = None,
    ray: str | None = None,
    **rules: Any,
) -> Result:
    """One seat of `policy` against a table of `against`. Either may be what `load` takes.

    `players` is the table's size, 4 by default. `matches` is rounded up to whole sets. Other
    keywords are fields of `Rules`.
    """
    size = rules.pop("num_players", 4 if players is None else players)
    if players not in (None, size):
        raise ValueError("players and num_players both give the table's size. Use one.")
    options = dict(matches=matches, seed=seed, mode=mode, threads=threads, ray=ray)
    return evaluate_all([policy], [against], [size], **options, **rules)[0]  # type: ignore[arg-type]


def _by_table(results: Sequence[Result]) -> Iterator[tuple[dict[str, Any], list[Result]]]:
    for against, players in dict.fromkeys((r.against, r.players) for r in results):
        group = [r for r in results if (r.against, r.players) == (against, players)]
        yield {"against": against, "players": players, "matches": group[0].matches}, group


def differences(results: Sequence[Result]) -> list[dict[str, Any]]:
    """Each pair of agents' difference in win rate, paired by set."""
    return [
        {"agent": first.agent, "minus": second.agent}
        | table
        | {
            "difference": first.win_rate - second.win_rate,
            "difference_ci": intervals.difference_interval(first.by_set - second.by_set),
        }
        for table, group in _by_table(results)
        for first, second in itertools.combinations(group, 2)
    ]


def across_seeds(results: Sequence[Result]) -> list[dict[str, Any]]:
    """The win rate of a method, when the agents are its runs from different training seeds."""
    return [
        {"runs": len(group)}
        | table
        | {
            "win_rate": float(np.mean([run.win_rate for run in group])),
            "win_rate_ci": intervals.seeds_interval(np.stack([run.by_set for run in group])),
        }
        for table, group in _by_table(results)
    ]
