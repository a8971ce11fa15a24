"""Duplicate evaluation: each set of deals is played with the agent in every seat."""

import copy
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

import numpy as np

from spoons_env import Rules
from spoons_env.bots import Policy, PolicyError, Pool
from training import cluster
from training._cli.checks import MAX_MATCHES, MAX_SEED, MAX_THREADS, checked
from training._cli.machine import cores, require
from training._cli.messages import quoted
from training._cli.progress import Progress, part_of, unseen
from training._cli.rules import rule_options
from training.agents.names import is_policy, load, origin_of, spelled, warn_of_misfit
from training.evaluation import comparing, intervals
from training.evaluation.intervals import Interval
from training.evaluation.matches import Outcome, Sets, deal_roots, members, play
from training.evaluation.methods import Method
from training.evaluation.own_rules import with_own_rules

Agent = Policy | str | os.PathLike[str]
Opponents = Agent | Sequence[Agent]


@dataclass(frozen=True)
class Result:
    """One seat of an agent against a table of opponents."""

    agent: str
    """The agent's name."""
    against: str
    """The opponents' names."""
    players: int
    """The table's size."""
    matches: int
    """The matches played, which make whole sets of deals."""
    seed: int
    """The seed of the deals and of the players' random choices."""
    mode: str
    """How networks chose: "sampled" or "greedy"."""
    etiquette: bool
    """Whether calls were the players' own actions."""
    win_rate: float
    """Ties count as their share."""
    win_rate_ci: Interval
    """A 95% interval for the win rate."""
    fair_shares: float
    """The win rate over 1/players."""
    points_per_round: float
    """The agent's mean penalty."""
    races_lost: float
    """The share of spoon races that the agent lost."""
    rounds: int
    """The rounds played in all the matches."""
    blocked_rounds: float
    """The share of rounds that ended blocked."""
    duplicate_gain: float | None
    """How many independent matches each of these is worth; None if the sets do not vary."""
    by_set: np.ndarray = field(repr=False, compare=False)
    """The agent's win rate in each set of deals."""
    rules: dict[str, Any] = field(default_factory=dict, hash=False)
    """Every field of the `Rules` that were played."""
    steps: int | None = None
    """If the agent is a checkpoint, the steps that it was trained for."""
    finished: bool | None = None
    """Whether its run had finished, where that is known."""
    against_checkpoints: dict[str, Any] = field(default_factory=dict, hash=False)
    """The same two for each opponent that is a checkpoint, by its name."""
    _races_lost_by_set: Any = field(default=None, repr=False, compare=False)
    _records: tuple[dict[str, Any], ...] = field(default=(), repr=False, compare=False)
    unanswered: int = 0
    """How many random moves were made for a `TextAgent` whose replies could not be read."""

    def as_dict(self) -> dict[str, Any]:
        """The fields that JSON output has: all but `by_set`."""
        return {
            each.name: copy.deepcopy(getattr(self, each.name)) for each in fields(self) if each.repr
        }


def named(agent: Agent, tables: Sequence[Rules]) -> tuple[str, Policy]:
    if isinstance(agent, str | os.PathLike):
        name, policy = spelled(agent), load(agent)
    elif isinstance(agent, type):
        raise ValueError(f"{agent.__name__} is a class. Pass an instance: {agent.__name__}().")
    elif is_policy(agent) or isinstance(agent, Pool):
        name, policy = getattr(agent, "name", None), agent  # type: ignore[assignment]
        name = name if isinstance(name, str) else type(agent).__name__
    elif hasattr(agent, "state_size"):
        raise ValueError(
            f"{type(agent).__name__} is a network. Train it, and give the run's folder."
        )
    else:
        raise ValueError(
            f"{quoted(agent)} is not a policy. Give an agent's name, or an object with "
            "act(view, rng) or probabilities(choices)."
        )
    for rules in tables:
        warn_of_misfit(name, policy, rules)
    return name, policy


def training_of(policy: object) -> dict[str, Any]:
    origin = origin_of(policy)
    return {"steps": origin and origin.steps, "finished": origin and origin.finished}


def tables_of(players: Sequence[int], rules: Mapping[str, Any]) -> list[Rules]:
    return [Rules(**rule_options({**rules, "num_players": size})) for size in players]


def _opponents(against: Opponents, tables: list[Rules]) -> tuple[str, list[Policy]]:
    """A name for the table, and a policy for all its other seats or one for each."""
    many = isinstance(against, list | tuple)
    for table in tables:
        if many and len(against) not in (1, table.num_players - 1):  # type: ignore[arg-type]
            raise ValueError(
                f"against has {len(against)} agents for a table of {table.num_players}. "  # type: ignore[arg-type]
                "Give one for each other seat, or change players."
            )
    seated = [named(agent, tables) for agent in (against if many else [against])]  # type: ignore[arg-type, union-attr]
    return " + ".join(name for name, _ in seated), [policy for _, policy in seated]


@contextmanager
def referee(
    matches: int, seed: int, mode: str, threads: int | None, ray: str | None, device: str = "cpu"
) -> Iterator[Callable[[Sets, Progress], Outcome]]:
    """Checks the options that all evaluations share, and gives the function that plays sets."""
    checked("matches", matches, int, (1, MAX_MATCHES))
    checked("seed", seed, int, (0, MAX_SEED))
    checked("mode", mode, Literal["sampled", "greedy"])
    threads = checked("threads", threads, int | None, (1, MAX_THREADS)) or min(cores(), MAX_THREADS)
    try:
        if ray is None and device != "cpu":
            from training.evaluation import on_device
            from training.networks.devices import pick_device, steps_games

            gpu = pick_device(device)
            yield (
                lambda sets, progress: (
                    on_device.play(sets, progress, gpu)
                    if steps_games(gpu) and on_device.can_play(sets)
                    else play(sets, progress, threads)
                )
            )
        elif ray is None:
            yield lambda sets, progress: play(sets, progress, threads)
        else:
            require("ray")
            from training.evaluation import on_ray

            with cluster.connected(ray):
                yield on_ray.play
    except PolicyError as error:
        raise PolicyError(f"{error}\nEvaluation seed: {seed}.") from error.__cause__


def _summarise(names: tuple[str, str], sets: Sets, seed: int, outcome: Outcome) -> Result:
    shares, size = outcome.shares[:, :, 0], sets.rules.num_players
    by_set, rounds = shares.mean(axis=1), int(outcome.rounds.sum())
    races = outcome.races_lost.sum(axis=1)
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
        rules=asdict(sets.rules),
        **training_of(sets.players[0]),
        against_checkpoints={
            each.name: training_of(each)  # type: ignore[union-attr]
            for each in members(sets.players[1:])
            if origin_of(each)
        },
        unanswered=int(outcome.unanswered.sum()),
        _races_lost_by_set=races[:, 0] / races.sum(axis=1).clip(1),
        _records=tuple(outcome.records),
    )


def evaluate_each(
    agents: Sequence[Agent],
    against: Sequence[Opponents],
    players: Sequence[int],
    *,
    matches: int = 10_000,
    seed: int = 0,
    mode: str = "sampled",
    threads: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
    recorded: int = 0,
    progress: Progress = unseen,
    **rules: Any,
) -> Iterator[Result]:
    """Every agent against every opponent at every table size, all on the same deals.

    Each result keeps the records of its first `recorded` sets.
    """
    if not (agents and against and players):
        raise ValueError("Name at least one agent, one opponent and one table size.")
    tables = tables_of(players, rules)
    contenders = [named(agent, tables) for agent in agents]
    opponents = [_opponents(each, tables) for each in against]
    seats = len(contenders) * len(opponents) * sum(players)  # a match's cost grows with its seats
    with referee(matches, seed, mode, threads, ray, device) as play_sets:
        for agent, opponent, table in itertools.product(contenders, opponents, tables):
            roots = deal_roots(int(seed), table, int(matches))
            lineup = np.minimum(np.arange(table.num_players), len(opponent[1]))
            lineups = np.tile(lineup, (len(roots), 1))
            sets = Sets((agent[1], *opponent[1]), lineups, roots, table, mode, recorded)
            outcome = play_sets(sets, part_of(progress, table.num_players / seats))
            yield _summarise((agent[0], opponent[0]), sets, seed, outcome)


def evaluate_all(*args: Any, **options: Any) -> list[Result]:
    return list(evaluate_each(*args, **options))


def evaluate(
    policy: Agent,
    against: Opponents = "expert",
    players: int | None = None,
    matches: int = 10_000,
    seed: int = 0,
    *,
    mode: str = "sampled",
    threads: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
    **rules: Any,
) -> Result:
    """One seat of `policy` against a table of `against`.

    Args:
        policy: A policy, or anything that `load` takes.
        against: The same, or a list with one for each other seat, clockwise.
        players: The table's size.
        matches: How many to play, rounded up to whole sets of deals.
        seed: Fixes the deals and every random choice.
        mode: Whether networks choose by "sampled" or "greedy" play.
        threads: By default every core. The result does not depend on it.
        ray: The address of a Ray cluster to play on, or "local".
        device: With "cuda", networks that need no `prepare` meet rule bots on a GPU.
        **rules: Fields of `Rules`. For any that is not given, and for `players`, a checkpoint of
            your own plays as it was trained.

    Raises:
        ValueError: An argument is not valid. If a policy fails, it is a `bots.PolicyError`.
    """
    if isinstance(against, list | tuple) and len(against) > 1 and players is None:
        rules.setdefault("num_players", len(against) + 1)
    if players is not None and rules.setdefault("num_players", players) != players:
        raise ValueError("players and num_players both give the table's size. Use one.")
    rules = with_own_rules([policy], rules)
    size = rules.pop("num_players", Rules.num_players)
    options = dict(matches=matches, seed=seed, mode=mode, threads=threads, ray=ray, device=device)
    return evaluate_all([policy], [against], [size], **options, **rules)[0]


def _by_table(results: Sequence[Result]) -> Iterator[tuple[dict[str, Any], list[Result]]]:
    for against, players in dict.fromkeys((r.against, r.players) for r in results):
        group = [r for r in results if (r.against, r.players) == (against, players)]
        played = {"matches": group[0].matches, "rules": group[0].rules}
        yield {"against": against, "players": players} | played, group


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


def across_seeds(results: Sequence[Result], methods: Sequence[Method]) -> list[dict[str, Any]]:
    """The win rate of each method that has two runs or more."""
    rows = []
    for (table, group), method in itertools.product(_by_table(results), methods):
        by_name = {result.agent: result for result in group}
        by_run = {name: result.by_set for name, result in by_name.items()}
        if len(runs := [by_name[run] for run in comparing.runs_of(method, by_run)]) > 1:
            by_set, unfinished = (
                np.stack([r.by_set for r in runs]),
                [r.finished is False for r in runs],
            )
            rate = {
                "win_rate": float(by_set.mean()),
                "win_rate_ci": intervals.seeds_interval(by_set),
            }
            rows.append(
                {"method": method.name, "runs": len(runs), "unfinished": sum(unfinished)}
                | table
                | rate
            )
    return rows
