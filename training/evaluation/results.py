"""Duplicate evaluation: each set of deals is played with the agent in every seat."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from spoons_env import Rules, grading
from spoons_env.bots import TextAgent
from training._common.checks import checked
from training._common.progress import Bar, Progress, part_of, unseen
from training._common.rules import rule_options
from training.agents import fit
from training.agents.search import Search
from training.evaluation import stats
from training.evaluation.entrants import Entrant, enter, with_own_rules
from training.evaluation.play import Sets, deal_roots, referee
from training.evaluation.stats import Interval, Part
from training.evaluation.table import Table, Unit


@dataclass(frozen=True, kw_only=True)
class Summary:
    table: Any = field(default=None, repr=False, compare=False)
    """The rows that every figure is made from. `to_frame` gives them."""
    by_race: list[Part] = field(default_factory=list, repr=False, hash=False)
    """The share of races lost, by their number in the match. With `race_only`, see `by_round`."""
    late_less_early: Part | None = None
    """The share of rounds won past half of a usual match, less that in its first quarter."""
    replayed: int = 0
    """How many of a `TextAgent`'s replies came from its transcript."""

    def to_frame(self, each: Unit = "match") -> pd.DataFrame:
        """A row for each "match", for each "round" of each, or for each "race".

        All have `agent`, `run`, `method`, `players`, `set`, `match`, `seat`, and `opponents`, a
        tuple of names clockwise from the agent. A match or a round has the agent's share of the
        `win`, its `points` and its `races_lost`. A match also has its `rounds`, its `races`, its
        `blocked` rounds, any `graded` win, and a `score`, which is `win` but for `race_only`.
        There it is the share of races not lost, and every player with a spoon wins the round.
        A round has its `round` and a race its `race`, both from 1, and whether it was `lost`.

        Each evaluation of an object of your own is a `run` of its own. Checkpoints are grouped into
        a `method` when they are given by name, and not as loaded objects.
        """
        return self.table.to_frame(each)

    def as_dict(self) -> dict[str, Any]:
        """The fields that JSON output has: all but `by_set` and `table`."""
        values = asdict(replace(self, table=None))
        in_order = sorted(values, key=lambda name: name in Summary.__dataclass_fields__)
        return {name: values[name] for name in in_order if name not in ("by_set", "table")}


@dataclass(frozen=True)
class Result(Summary):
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
    by_round: list[Part] = field(default_factory=list, repr=False, hash=False)
    """In order of play, the share of each round won."""
    by_opponent: dict[str, Part] = field(default_factory=dict, repr=False, hash=False)
    """By each opponent's name, the mean `score` of the matches in which it had a seat."""


def figures_of(table: Table, tables: Sequence[Rules]) -> dict[str, Any]:
    """The fields that a `Result` and a `Score` both take from their table."""
    rounds, races = table.sample("round", "win"), table.sample("race", "lost")
    matches, usual_length = stats.count_matches(table.matches), table.matches["rounds"].median()
    figures: dict[str, Any] = {
        "table": table,
        "by_round": stats.by_number(rounds, table.rounds["round"], matches),
        "by_race": stats.by_number(races, table.races["race"], matches),
        "by_opponent": stats.by(table.matches, "opponents", "score"),
        "late_less_early": stats.late_less_early(rounds, table.rounds["round"], usual_length),
    }
    for kind in ("unanswered", "replayed"):
        figures[kind] = sum(count for (_, what), count in table.replies.items() if what == kind)
    if "graded" in table.matches:
        estimate = stats.graded(table.matches, max(map(grading.allowance, tables)))
        figures |= {"graded": estimate.score, "graded_ci": estimate.score_ci}
    return figures


def about(policy: object) -> dict[str, Any]:
    """The fields that every kind of result takes from its agent."""
    origin = fit.origin_of(policy)
    prompts = {each.prompt_version for each in fit.members([policy]) if isinstance(each, TextAgent)}
    version = ", ".join(sorted(prompts)) or None
    return {"steps": origin.steps, "finished": origin.finished, "prompt_version": version}


def _result(table: Table, sets: Sets, seed: int) -> Result:
    rows, size = table.matches, sets.rules.num_players
    wins, races = stats.estimate(rows), stats.estimate(rows, "races_lost", "races")
    by_set, rounds = stats.by_set(rows), int(rows["rounds"].sum())
    independent = rows["win"].var(ddof=0) / size  # the variance of a set with no shared deals
    origins = map(fit.origin_of, fit.members(sets.players[1:]))
    return Result(
        agent=sets.labels[0]["agent"],
        against=" + ".join(each["agent"] for each in sets.labels[1:]),
        players=size,
        matches=len(rows),
        seed=int(seed),
        mode=sets.mode,
        etiquette=sets.rules.etiquette,
        win_rate=wins.score,
        win_rate_ci=wins.score_ci,
        fair_shares=wins.score * size,
        points_per_round=int(rows["points"].sum()) / rounds,
        races_lost=races.score,
        races_lost_ci=races.score_ci,
        rounds=rounds,
        blocked_rounds=int(rows["blocked"].sum()) / rounds,
        duplicate_gain=float(independent / by_set.var()) if by_set.var() > 1e-12 else None,
        by_set=by_set,
        rules=asdict(sets.rules),
        against_checkpoints={
            each.name: {"steps": each.steps, "finished": each.finished}
            for each in origins
            if each.steps is not None
        },
        **about(sets.players[0]),
        **figures_of(table, [sets.rules]),
    )


def check_gradable(agents: Sequence[Entrant], opponents: Sequence[Entrant], rules: Rules) -> None:
    grading.check_applies(rules)
    for each in opponents:
        if not grading.is_expert(each.policy):
            raise ValueError(
                f"Matches against {each.spec.name} cannot be graded, as moves are valued against "
                "expert with its usual manners. Play against expert, or use the counted score."
            )
    for each in agents:
        if any(grading.is_search(p) or isinstance(p, Search) for p in fit.members([each.policy])):
            raise ValueError(
                f"{each.spec.name} cannot be graded. A search picks the moves that do best on "
                "sampled hands, so a grade from such hands flatters it. Use the counted score."
            )


def tables_for(
    entrants: Sequence[Entrant], players: Sequence[int], rules: Mapping[str, Any]
) -> list[Rules]:
    """The rules at each table size, once the entrants are seen to fit them."""
    if not (entrants and players):
        raise ValueError("Name at least one agent, one opponent and one table size.")
    tables = [Rules(**rule_options({**rules, "num_players": size})) for size in players]
    for each, table in itertools.product(entrants, tables):
        fit.check_fit(each.policy, table)
    return tables


def duplicate(
    seated: Sequence[Entrant], rules: Rules, sets: int, seed: int, **options: Any
) -> Sets:
    """The first against the others: one for all of the other seats, or one for each."""
    size, policies = rules.num_players, [each.policy for each in seated]
    if len(seated) not in (2, size):
        raise ValueError(
            f"against has {len(seated) - 1} agents for a table of {size}. "
            "Give one for each other seat, or change players."
        )
    lineups = np.tile(np.minimum(np.arange(size), len(seated) - 1), (sets, 1))
    labels, roots = [each.labels for each in seated], deal_roots(seed, size, sets)
    return Sets(policies, labels, lineups, roots, rules, **options)


def evaluate_each(
    agents: Sequence[Entrant],
    against: Sequence[Any],
    players: Sequence[int],
    rules: Mapping[str, Any],
    progress: Progress = unseen,
    *,
    matches: int = 10_000,
    seed: int = 0,
    mode: str = "sampled",
    recorded: int = 0,
    graded: bool = False,
    **machine: Any,
) -> Iterator[Result]:
    """Every agent against every opponent at every table size, all on the same deals."""
    opponents = [enter(each if isinstance(each, list | tuple) else [each]) for each in against]
    tables = tables_for(
        [*agents, *itertools.chain(*opponents)] if opponents else [], players, rules
    )
    if checked("graded", graded, bool):
        check_gradable(agents, [*itertools.chain(*opponents)], tables[0])
    seats = len(agents) * len(opponents) * sum(players)  # a match's cost grows with its seats
    options = {"mode": mode, "recorded": recorded, "graded": graded}
    with referee(matches, seed, mode, **machine) as play:
        for agent, others, table in itertools.product(agents, opponents, tables):
            count = -(-int(matches) // table.num_players)
            sets = duplicate([agent, *others], table, count, int(seed), **options)
            yield _result(play(sets, part_of(progress, table.num_players / seats)), sets, seed)


def evaluate(
    policy: Any,
    against: Any = "expert",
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
        policy: A policy, a live `Network`, or anything that `load` takes.
        against: The same, or a list with one for each other seat, clockwise.
        players: The table's size.
        matches: How many to play, rounded up to whole sets of deals.
        seed: Fixes the deals and every random choice.
        mode: Whether networks choose by "sampled" or "greedy" play.
        threads: By default every core. The result does not depend on it.
        ray: The address of a Ray cluster to play on, or "local".
        device: With "cuda", networks run on a GPU.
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
    agents = enter([policy])
    rules = with_own_rules([agents[0].policy], rules)
    sizes = [rules.pop("num_players", Rules.num_players)]
    options: dict[str, Any] = {"matches": matches, "seed": seed, "mode": mode, "graded": graded}
    options |= {"threads": threads, "ray": ray, "device": device}
    with Bar("Grading", shown=bool(graded)) as bar:
        (result,) = evaluate_each(agents, [against], sizes, rules, bar.advance, **options)
    return result
