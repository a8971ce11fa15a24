"""A record as an animated picture."""

import io
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from spoons_env import Game
from spoons_env.render import table_picture
from training._cli.files import write_whole
from training._cli.messages import say

MAX_FRAMES = 600
_MILLISECONDS = 800


def _frames(record: Mapping[str, Any], seat: int, all_hands: bool) -> Iterator[Image.Image]:
    last = None
    for game in Game.positions(record):
        view = game.view(seat)
        seen = view.phase, view.turns, view.round, view.spoons_left  # not moved by a secret pick
        if seen != last:
            picture = Image.fromarray(table_picture(view, game.reveal() if all_hands else None))
            yield picture.quantize(64, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
        last = seen


def write_gif(path: Path, record: Mapping[str, Any], seat: int, all_hands: bool) -> None:
    frames = _frames(record, seat, all_hands)
    first, *rest = itertools.islice(frames, MAX_FRAMES)
    data = io.BytesIO()
    first.save(data, "GIF", save_all=True, append_images=rest, duration=_MILLISECONDS, loop=0)
    write_whole(path, data.getvalue())
    cut = f", which has the first {MAX_FRAMES} positions only" if next(frames, None) else ""
    say(f"Wrote {path}{cut}.")
