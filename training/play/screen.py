"""What the player sees and types."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from spoons_env import Game
from spoons_env.text import narrate, table_text
from training._common.messages import printable

HELP = """Play a card by name: kh, 10♥. Keep a match and draw: show kh. No match: draw.
Name a suit, a seat or a spoon: hearts (or h), seat 2, spoon 0 (or the number).
With etiquette: rank, roller coaster, spoons, repeat, razz, jump in, pass.
Also: hint, table, help, quit. Enter makes a move when it is the only one.
King: a player draws 2, and 1 more for each King under it. Queen: reverse.
Jack: race for spoons. Ten: go again. Eight: wild.
Two: the next player must answer with an Ace or a Two.
Cards left in hand cost: Ten, Eight 30; King, Queen, Jack 20; Ace, Two 10;
others 5. The lowest total wins."""


def short_names(game: Game) -> list[str]:
    """Each agent's name without its folders, or none if the game has none."""
    return [printable(Path(name).name or name).replace("\n", " ")[:30] for name in game.names]


def labels(game: Game, human: int | None = None) -> list[str]:
    agents = [f" ({name})" for name in short_names(game)] or [""] * game.rules.num_players
    return ["you" if seat == human else f"seat {seat}{name}" for seat, name in enumerate(agents)]


class Screen:
    """Shows a game as one seat sees it, or with no seat, with every hand open."""

    def __init__(self, names: Sequence[str], seat: int | None) -> None:
        self.names, self._seat, self._told = names, seat, 0
        self._console = Console(highlight=False)

    @staticmethod
    def _coloured(text: str, style: str = "") -> Text:
        coloured = Text(text, style)
        coloured.highlight_regex(r"\w+[♥♦]", "bold red")
        coloured.highlight_regex(r"\w+[♣♠]", "bold")
        return coloured

    def say(self, text: str, style: str = "") -> None:
        self._console.print(self._coloured(text, style))

    def tell_news(self, game: Game) -> bool:
        """Say what has happened since the last time, and whether anything had."""
        seen = game.events() if self._seat is None else game.history(self._seat)
        news = seen[self._told :]
        self._told = len(seen)
        for line in narrate(news, self.names):
            self.say(line)
        return bool(news)

    def show_table(self, game: Game) -> None:
        table = game.reveal() if self._seat is None else None
        text = table_text(game.view(self._seat or 0), table, self.names)
        self._console.print(Panel(self._coloured(text), expand=False, border_style="green"))

    def ask(self, prompt: str = "> ") -> str:
        """Raises `EOFError` when the player quits."""
        typed = input(prompt)
        if typed.strip().lower() in ("q", "quit", "exit"):
            raise EOFError
        return typed
