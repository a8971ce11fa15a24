"""`python -m training.evaluate`: one seat of each agent against a table of each opponent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from training._cli import command
from training._cli.checks import MAX_MATCHES, MAX_SEED, MAX_THREADS, PLAYERS, within
from training._cli.files import check_new_folder, check_outputs, write_csv
from training._cli.messages import command_line, say, warn

if TYPE_CHECKING:
    from training.evaluation import Result
    from training.evaluation.methods import Method

_SETS_SAVED = 3


@dataclass(frozen=True, kw_only=True)
class MatchOptions:
    agents: tuple[str, ...]
    """Bots, shipped checkpoints, checkpoint folders, module:Class or sb3:model.zip."""
    players: tuple[int, ...] = within((4,), *PLAYERS)
    """Table sizes. Like each rule, by default it is what your checkpoint was trained with."""
    matches: int = within(10_000, 1, MAX_MATCHES)
    """Matches at each table, rounded up to whole sets of deals."""
    seed: int = within(0, 0, MAX_SEED)
    """Fixes the deals and every random choice."""
    mode: Literal["sampled", "greedy"] = "sampled"
    """Whether networks sample their action or take the likeliest."""
    etiquette: bool = False
    """Make calls and razzes the players' own actions."""
    rules: tuple[str, ...] = ()
    """Fields of Rules, as in max_rounds=1 reshuffle=false."""
    json: bool = False
    """Print one JSON object in place of the tables."""
    csv: Path | None = None
    """Also write the results to this file."""
    plot: Path | None = None
    """Also draw them to this .png, .svg or .pdf file."""
    threads: int | None = within(None, 1, MAX_THREADS)
    """By default every core. The results do not depend on it."""
    ray: str | None = None
    """Play on the Ray cluster at this address, with the same results."""

    def for_matches(self) -> dict[str, Any]:
        """The keywords for playing, once it is clear that the results can be written."""
        from training.evaluation.plots import SUFFIXES

        check_outputs(csv=(self.csv, ()), plot=(self.plot, SUFFIXES))
        if self.ray and self.threads:
            warn("--threads is ignored: Ray uses the cores of its cluster.")
        return {name: getattr(self, name) for name in ("matches", "seed", "mode", "threads", "ray")}

    def tables(self, size: int | None = None) -> tuple[list[int], dict[str, Any]]:
        """The table sizes and the other rules: as they were typed, or else the agents' own."""
        from training._cli.flags import typed, with_rules
        from training._cli.rules import fold_rules, rule_options
        from training.evaluation.own_rules import with_own_rules

        given, own = fold_rules(typed(self)), with_rules(self)
        sizes = list(dict.fromkeys(own.players)) if "players" in given else [size] * bool(size)
        rules = rule_options(own.rules)
        rules |= {"etiquette": own.etiquette} if "etiquette" in given else {}
        rules = with_own_rules(self.agents, rules | ({"num_players": None} if sizes else {}))
        own_size = rules.pop("num_players", None)
        return sizes or [own_size or self.players[0]], rules  # type: ignore[return-value]


@dataclass(frozen=True, kw_only=True)
class Evaluation(MatchOptions):
    """Play one seat of each agent against a table of each opponent, all on the same deals."""

    against: tuple[str, ...] = ("expert",)
    """The opponents, named as agents are. Also --opponents."""
    mixed: bool = False
    """Seat the opponents together at one table, clockwise from the agent."""
    across_seeds: bool = False
    """Group the runs by their settings, and give an interval across each group's seeds."""
    device: str = "cpu"
    """auto or cuda plays networks that need no prepare against rule bots on a GPU."""
    save_games: Path | None = None
    """A new folder for the records of each row's first three sets of deals."""


def _print_comparisons(report: dict[str, list[dict[str, Any]]]) -> None:
    from training.evaluation.reports import percent, print_table

    if report["differences"]:
        columns = ["agent", "minus", "against", "players"]
        print_table(
            "Differences in win rate, on the same deals",
            [*columns, "difference (95%)"],
            (
                [*(row[c] for c in columns), percent(row["difference"], row["difference_ci"], "+")]
                for row in report["differences"]
            ),
        )
    if report["across_seeds"]:
        columns = ["method", "runs", "against", "players"]
        print_table(
            "Across training seeds",
            [*columns, "win rate (95%)"],
            (
                [*(row[c] for c in columns), percent(row["win_rate"], row["win_rate_ci"])]
                for row in report["across_seeds"]
            ),
        )


def _save_games(folder: Path, results: Sequence["Result"]) -> None:
    from spoons_env import records

    folder.mkdir(parents=True, exist_ok=True)
    for row, result in enumerate(results, 1):
        for match, record in enumerate(result._records):
            deals, seat = divmod(match, result.players)
            records.save(record, folder / f"row{row}-deals{deals + 1}-seat{seat}.json")
    first = command_line("play", f"--replay={folder / 'row1-deals1-seat0.json'}")
    say(f"The records are in {folder}. See one with: {first}")


def _report(options: Evaluation, results: Sequence["Result"], methods: Sequence["Method"]) -> None:
    from training.evaluation import plots, reports
    from training.evaluation.results import across_seeds, differences

    report = {
        "results": [result.as_dict() for result in results],
        "differences": differences(results),
        "across_seeds": across_seeds(results, methods),
    }
    if options.json:
        reports.print_json(report)
    else:
        reports.print_results(results)
        _print_comparisons(report)
    if options.csv:
        rows = ({"table": name} | row for name, table in report.items() for row in table)
        write_csv(options.csv, map(reports.flat, rows))
    if options.plot:
        plots.plot_results(options.plot, results)


def main(options: Evaluation) -> None:
    from training._cli.progress import Progress, rows_of
    from training.evaluation.methods import methods_of
    from training.evaluation.results import evaluate_each

    against: list[Any] = (
        [options.against] if options.mixed else list(dict.fromkeys(options.against))
    )
    keywords: dict[str, Any] = options.for_matches() | {"device": options.device}
    players, rules = options.tables(len(options.against) + 1 if options.mixed else None)
    methods = methods_of(options.agents) if options.across_seeds else []
    agents = [run for method in methods for run in method.runs] or options.agents
    if options.across_seeds and not any(len(method.runs) > 1 for method in methods):
        raise ValueError(
            "--across-seeds needs two or more seeds of the same settings. Name each run."
        )
    if options.save_games:
        check_new_folder("save-games", options.save_games)
        keywords["recorded"] = _SETS_SAVED

    def work(progress: Progress) -> Iterator["Result"]:
        return evaluate_each(agents, against, players, progress=progress, **keywords, **rules)

    with rows_of("Evaluating", work) as results:
        _report(options, results, methods)
    if options.save_games:
        _save_games(options.save_games, results)


if __name__ == "__main__":
    command(Evaluation, main, "evaluate")
