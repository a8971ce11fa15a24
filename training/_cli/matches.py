"""The flags that the commands which play matches share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from training._common.checks import MAX_MATCHES, MAX_SEED, MAX_THREADS, PLAYERS, within
from training._common.files import check_outputs, write_frames
from training._common.flags import Flags
from training._common.messages import warn

if TYPE_CHECKING:
    from training.evaluation.entrants import Entrant
    from training.evaluation.table import Table


@dataclass(frozen=True, kw_only=True)
class TableFiles(Flags):
    matches_csv: Path | None = None
    """Write a row for each match to this file, for statistics of your own."""
    rounds_csv: Path | None = None
    """Write a row for each round of each match to this file."""

    def outputs(self) -> dict[str, tuple[Path | None, tuple[str, ...]]]:
        return {"matches-csv": (self.matches_csv, ()), "rounds-csv": (self.rounds_csv, ())}

    def write_tables(self, tables: Sequence["Table"]) -> None:
        if self.matches_csv:
            write_frames(self.matches_csv, [each.to_frame() for each in tables])
        if self.rounds_csv:
            write_frames(self.rounds_csv, [each.to_frame("round") for each in tables])


@dataclass(frozen=True, kw_only=True)
class MatchOptions(TableFiles):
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
    """Also write the results to this file. Where there are several kinds of row, the column table
    says which list of the JSON each is from."""
    plot: Path | None = None
    """Also draw them to this .png, .svg or .pdf file."""
    threads: int | None = within(None, 1, MAX_THREADS)
    """By default every core. The results do not depend on it."""
    ray: str | None = None
    """Play on the Ray cluster at this address, with the same results."""

    def for_matches(self) -> dict[str, Any]:
        """The keywords for playing, once it is clear that the results can be written."""
        from training.evaluation.plots import SUFFIXES

        check_outputs(csv=(self.csv, ()), plot=(self.plot, SUFFIXES), **self.outputs())
        if self.ray and self.threads:
            warn("--threads is ignored: Ray uses the cores of its cluster.")
        return {name: getattr(self, name) for name in ("matches", "seed", "mode", "threads", "ray")}

    def tables(
        self, entrants: Sequence["Entrant"], size: int | None = None
    ) -> tuple[list[int], dict[str, Any]]:
        """The table sizes and the other rules: as they were typed, or else the agents' own."""
        from training._common.rules import rule_options
        from training.evaluation.entrants import with_own_rules

        given = rule_options(self.rules)
        if "etiquette" in self.typed:
            given["etiquette"] = self.etiquette
        if "players" in self.typed:
            sizes = list(dict.fromkeys(self.players))
        else:
            sizes = [size] if size else []
        if sizes:
            given["num_players"] = sizes[0]
        rules = with_own_rules([each.policy for each in entrants], given)
        own_size = rules.pop("num_players", self.players[0])
        return sizes or [own_size], rules
