"""A record as an animated picture."""

import io
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from spoons_env import Game
from spoons_env.render import table_picture
from training._common.files import write_whole
from training._common.messages import say
from training._common.progress import Bar
from training.play.screen import short_names

MAX_FRAMES = 600
_MILLISECONDS = 800


def _positions(record: Mapping[str, Any], seat: int) -> Iterator[Game]:
    last = None
    for game in Game.positions(record):
        view = game.view(seat)
        seen = view.phase, view.turns, view.round, view.spoons_left  # not moved by a secret pick
        if seen != last:
            yield game
        last = seen


def _frame(game: Game, seat: int, all_hands: bool) -> Image.Image:
    pixels = table_picture(game.view(seat), game.reveal() if all_hands else None, short_names(game))
    return Image.fromarray(pixels).quantize(64, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)


def write_gif(path: Path, record: Mapping[str, Any], seat: int, all_hands: bool) -> None:
    positions, data = _positions(record, seat), io.BytesIO()
    games = list(itertools.islice(positions, MAX_FRAMES))
    with Bar("Drawing") as bar:

        def later_frames() -> Iterator[Image.Image]:
            for game in games[1:]:
                yield _frame(game, seat, all_hands)
                bar.advance(1 / (len(games) - 1))

        first = _frame(games[0], seat, all_hands)
        first.save(
            data, "GIF", save_all=True, append_images=later_frames(), duration=_MILLISECONDS, loop=0
        )
    write_whole(path, data.getvalue())
    cut = f", which has the first {MAX_FRAMES} positions only" if next(positions, None) else ""
    say(f"Wrote {path}{cut}.")
