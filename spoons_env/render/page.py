"""A game as one self-contained web page. `assets/replay.js` shows what is gathered here."""

import base64
import html
import json
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spoons_env.game import Game, View
from spoons_env.messages import brief
from spoons_env.render.frames import Film, Frame
from spoons_env.render.wording import move_label
from spoons_env.text.names import seat_names

ASSETS = Path(__file__).parent / "assets"
"""The folder of the scripts and styles that draw a `Film`'s frames."""
_STYLES = ("base.css", "cards.css", "table.css", "replay.css")
# Each comes after those that it imports.
_SCRIPTS = ("dom.js", "cards.js", "words.js", "rules.js", "table.js", "plot.js", "replay.js")
_MOST_PLAIN_BYTES = 1_500_000


class Opinion(NamedTuple):
    """What an agent makes of the position before one move."""

    probabilities: Sequence[float]
    """One for each of the 131 actions."""
    value: float | None = None
    """Its value estimate for the seat that moves."""
    disagrees: bool = False
    """Whether it would have played otherwise."""
    tries: int | None = None
    """If the probabilities were counted from its choices, how many times it was asked."""


class Mistake(NamedTuple):
    """What one move cost."""

    better: int
    """The action that would have been better."""
    cost: float
    """How much higher the seat's chance to win would have been, from 0 to 1."""
    of: str = "match"
    """What that is the chance to win: the "match" or the "round"."""


def _choice(view: View, action: int, opinion: Opinion, words: dict[str, int]) -> list[Any]:
    """List the seat, the opinion's other fields, the move made and the legal moves.

    A move is stored as the index of its text in `words`, which grows as new ones are met.
    """
    numbers = {
        legal: words.setdefault(move_label(view, legal), len(words)) for legal in view.legal_actions
    }
    moves = [(numbers[a], round(1000 * float(opinion.probabilities[a]))) for a in numbers]
    value = None if opinion.value is None else round(float(opinion.value), 3)
    return [view.seat, int(opinion.disagrees), value, opinion.tries, numbers[action], moves]


def _costly(view: View, action: int, mistake: Mistake) -> dict[str, Any]:
    return {
        "seat": view.seat,
        "made": move_label(view, action),
        "better": move_label(view, mistake.better),
        "cost": float(mistake.cost),
        "of": mistake.of,
    }


def _story(
    game: Game, opinions: Mapping[int, Opinion], mistakes: Mapping[int, Mistake]
) -> dict[str, Any]:
    """The frames, and what is said of the moves. Each of those has the number of its frame."""
    film, moves, words = Film(), game._moves, dict[str, int]()
    choices, costly = [], []
    for number, now in enumerate(game._positions()):
        film.add(now)
        if number == len(moves):
            break
        at, (seat, action) = len(film.frames) - 1, moves[number]
        if number in opinions:
            choices.append((at, *_choice(now.view(seat), action, opinions[number], words)))
        if number in mistakes:
            costly.append({"at": at, **_costly(now.view(seat), action, mistakes[number])})
    frames = _changes(film.frames)
    return {"frames": frames, "choices": choices, "moves": list(words), "mistakes": costly}


def _changes(frames: Sequence[Frame]) -> list[Frame]:
    """Keep of each frame only what differs from the one before."""
    return [
        {key: value for key, value in frame.items() if key not in before or before[key] != value}
        for before, frame in zip([{}, *frames], frames, strict=False)
    ]


def _joined(names: Sequence[str]) -> str:
    return "\n".join((ASSETS / name).read_text("utf-8") for name in names)


def replay_page(
    game: Game,
    agent: str = "",
    opinions: Mapping[int, Opinion] | None = None,
    mistakes: Mapping[int, Mistake] | None = None,
    reviewed: Collection[int] = (),
) -> str:
    """The HTML of a page that replays the game, and needs neither a server nor a network.

    `opinions` are those of the agent of that name, by the number of the move, counted from 0.
    `mistakes` are the moves to mark as costly, by the same numbers. A seat that has none is shown
    as not reviewed, unless it is among the seats in `reviewed`.
    """
    if not isinstance(game, Game):
        raise ValueError(f"game must be a Game, not {brief(game)}. Use Game.replay for a record.")
    game = game.clone()
    data = {
        "names": game.names or seat_names(game.rules.num_players),
        "rules": vars(game.rules),
        "over": game.is_over,
        "agent": agent,
        "reviewed": [int(seat) for seat in reviewed],
        **_story(game, opinions or {}, mistakes or {}),
    }
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    checksum = zlib.crc32(text.encode())  # by which a reload knows that the match is the same
    if len(text) > _MOST_PLAIN_BYTES:  # as it is when random players take thousands of turns
        text = json.dumps(base64.b64encode(zlib.compress(text.encode(), 9)).decode())
    script = re.sub(r"^import .*\n", "", _joined(_SCRIPTS), flags=re.MULTILINE)  # one module
    page = _joined(["replay.html"]).replace("/*checksum*/", str(checksum))
    page = page.replace("/*css*/", _joined(_STYLES)).replace("/*js*/", script)
    return page.replace("/*data*/", text.replace("<", "\\u003c"))  # last, as it has users' text


def notebook_html(game: Game) -> str:
    """Wrap the page in an iframe, which keeps its styles and keys apart from the notebook's."""
    page = html.escape(replay_page(game))
    style = "width:100%;height:760px;border:0"
    return (
        f'<iframe title="Spoons" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
    )
