"""Duplicate evaluation: each set of deals is played with the agent in every seat."""

import copy
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from spoons_env import Rules
from spoons_env.bots import TextAgent
from training._common.checks import checked
from training._common.progress import Bar, Progress, part_of, unseen
from training._common.rules import rule_options
from training.agents import fit
from training.evaluation import intervals
from training.evaluation.entrants import Agent, Entrant, entrant
from training.evaluation.graded import check_agents_gradable, check_gradable, estimate
from training.evaluation.intervals import Interval
from training.evaluation.matches import Outcome, Sets, deal_roots
from training.evaluation.own_rules import with_own_rules
from training.evaluation.referee import referee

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
    races_lost_ci: Interval = (0.0, 1.0)
    """A 95% interval for `races_lost`."""
    graded: float | None = None
    """With `graded=True`, an estimate of the win rate from what the agent's moves gained."""
    graded_ci: Interval | None = None
    """A 95% interval for that estimate, widened by the bias that grading may have."""
    prompt_version: str | None = None
    """For a `TextAgent`, the wording and the options of its prompt."""
    _outcome: Any = field(default=None, repr=False, compare=False)  # if graded or detailed

    def as_dict(self) -> dict[str, Any]:
        """The fields that JSON output has: all but `by_set`."""
        return {
            each.name: copy.deepcopy(getattr(self, each.name)) for each in fields(self) if each.repr
        }


def training_of(policy: object) -> dict[str, Any]:
    origin = fit.origin_of(policy)
    return {"steps": origin.steps, "finished": origin.finished}


def _prompt_version(policy: object) -> str | None:
    talkers = [each for each in fit.members([policy]) if isinstance(each, TextAgent)]
    return ", ".join(sorted({each.prompt_version for each in talkers})) or None


def tables_of(players: Sequence[int], rules: Mapping[str, Any]) -> list[Rules]:
    return [Rules(**rule_options({**rules, "num_players": size})) for size in players]


def _opponents(against: Opponents, tables: list[Rules]) -> list[Entrant]:
    """One opponent for all of a table's other seats, or one for each."""
    agents: list[Any] = list(against) if isinstance(against, list | tuple) else [against]
    for table in tables:
        if len(agents) not in (1, table.num_players - 1):
            raise ValueError(
                f"against has {len(agents)} agents for a table of {table.num_players}. "
                "Give one for each other seat, or change players."
            )
    return [entrant(agent, tables) for agent in agents]


def graded_by_set(outcome: Outcome) -> np.ndarray:
    """At a table of experts, an `expert` wins exactly its fair share."""
    return 1 / outcome.gains.shape[1] + outcome.gains.mean(axis=1)


def _summarise(seated: Sequence[Entrant], sets: Sets, seed: int, outcome: Outcome) -> Result:
    shares, size = outcome.shares[:, :, 0], sets.rules.num_players
    by_set, rounds = shares.mean(axis=1), int(outcome.rounds.sum())
    races = outcome.races_lost.sum(axis=1)
    graded = estimate(by_set, graded_by_set(outcome), size) if sets.graded else None
    return Result(
        agent=seated[0].name,
        against=" + ".join(each.name for each in seated[1:]),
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
            each.name: training_of(each)
            for each in fit.members(sets.players[1:])
            if fit.origin_of(each).steps is not None
        },
        unanswered=int(outcome.unanswered.sum()),
        races_lost_ci=intervals.ratio_interval(races[:, 0], races.sum(axis=1)),
        graded=graded.rate if graded else None,
        graded_ci=graded.interval(sets.rules) if graded else None,
        prompt_version=_prompt_version(sets.players[0]),
        _races_lost_by_set=races[:, 0] / np.maximum(races.sum(axis=1), 1),
        _outcome=outcome if sets.graded or sets.detailed else None,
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
    graded: bool = False,
    detailed: bool = False,
    progress: Progress = unseen,
    **rules: Any,
) -> Iterator[Result]:
    """Every agent against every opponent at every table size, all on the same deals.

    Each result keeps the records of its first `recorded` sets. If it is `detailed`, it keeps who
    played each match, and each round's points.
    """
    if not (agents and against and players):
        raise ValueError("Name at least one agent, one opponent and one table size.")
    tables = tables_of(players, rules)
    contenders = [entrant(agent, tables) for agent in agents]
    opponents = [_opponents(each, tables) for each in against]
    if checked("graded", graded, bool):
        check_agents_gradable(contenders)
        for others, table in itertools.product(opponents, tables):
            check_gradable(others, table)
    seats = len(contenders) * len(opponents) * sum(players)  # a match's cost grows with its seats
    with referee(matches, seed, mode, threads, ray, device) as play_sets:
        for agent, others, table in itertools.product(contenders, opponents, tables):
            roots = deal_roots(int(seed), table, int(matches))
            lineup = np.minimum(np.arange(table.num_players), len(others))
            lineups = np.tile(lineup, (len(roots), 1))
            seated = [agent, *others]
            policies = [each.policy for each in seated]
            sets = Sets(policies, lineups, roots, table, mode, recorded, graded, detailed)
            outcome = play_sets(sets, part_of(progress, table.num_players / seats))
            yield _summarise(seated, sets, seed, outcome)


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
    graded: bool = False,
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
        graded: Against `expert`, also grade the agent's moves, for `graded` and `graded_ci`.
        **rules: Fields of `Rules`. For any that is not given, and for `players`, a checkpoint of
            your own plays as it was trained.

    Raises:
        ValueError: An argument is not valid. If a policy fails, it is a `bots.PolicyError`.
    """
    if isinstance(against, list | tuple) and len(against) > 1 and players is None:
        rules.setdefault("num_players", len(against) + 1)
    if players is not None and rules.setdefault("num_players", players) != players:
        raise ValueError("players and num_players both give the table's size. Use one.")
    agent = entrant(policy)
    rules = with_own_rules([agent.policy], rules)
    size = rules.pop("num_players", Rules.num_players)
    options: dict[str, Any] = {"matches": matches, "seed": seed, "mode": mode}
    options |= {"threads": threads, "ray": ray, "device": device, "graded": graded}
    with Bar("Grading", shown=bool(graded)) as bar:
        options["progress"] = bar.advance
        (result,) = evaluate_each([agent], [against], [size], **options, **rules)
    return result
