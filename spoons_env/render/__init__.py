"""Text and pictures of a game, drawn from a `View` and, if all hands are asked for, a `Table`."""

import importlib.util
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env._checks import one_of
from spoons_env.game import Game, Table, View
from spoons_env.render.frames import Film
from spoons_env.render.page import ASSETS, Mistake, Opinion, replay_page
from spoons_env.render.wording import move_label
from spoons_env.text import narrate, table_text

__all__ = [
    "ASSETS",
    "Film",
    "Mistake",
    "Opinion",
    "move_label",
    "narrate",
    "replay_page",
    "table_picture",
    "table_text",
]

_MODES = ("ansi", "rgb_array", "human")


def table_picture(view: View, table: Table | None = None, names: Sequence[str] = ()) -> np.ndarray:
    """What a seat sees, or with `table` every hand, as RGB pixels. Needs the `render` extra."""
    from spoons_env.render import picture

    return picture.table_picture(view, table, names)


class Renderer:
    """Implements an environment's `render` for each render mode."""

    def __init__(self, mode: str | None, hands: str) -> None:
        self._mode = None if mode is None else one_of("render_mode", mode, _MODES)
        self._all_hands = one_of("render_hands", hands, ("own", "all")) == "all"
        self._window: Any = None
        if mode in ("rgb_array", "human") and importlib.util.find_spec("pygame") is None:
            raise ValueError(
                f"render_mode={mode!r} needs the 'render' extra. "
                'In the project\'s folder, run: pip install ".[render]"'
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}  # a copy opens its own

    def render(self, game: Game, seat: int) -> Any:
        if self._mode is None:
            warnings.warn("There is nothing to draw without a render_mode.", stacklevel=3)
            return None
        view, table = game.view(seat), game.reveal() if self._all_hands else None
        if self._mode == "ansi":
            return table_text(view, table)
        from spoons_env.render.window import Window

        frame = table_picture(view, table, game.names)
        if self._mode == "rgb_array":
            return frame
        self._window = self._window or Window()
        self._window.show(frame)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
