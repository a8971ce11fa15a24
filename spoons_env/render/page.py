"""A game as one self-contained web page. `page.js` draws what is gathered here."""

import base64
import html
import json
import string
import zlib
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from spoons_env._checks import brief
from spoons_env.cards import NAMES
from spoons_env.engine.state import GAME
from spoons_env.events import PRIVATE, Event, Kind
from spoons_env.game import Game, View
from spoons_env.rules import MAX_PLAYERS
from spoons_env.text import move_text, narrate
from spoons_env.text.names import by_suit, seat_names
from spoons_env.text.position import status_text

# The page puts the names in, so that nothing here can change them or take them for markup.
_SEATS = [f"@{seat}" for seat in range(MAX_PLAYERS)]
_LETTERS = dict(zip(NAMES, string.ascii_uppercase + string.ascii_lowercase, strict=True))
_MOST_PLAIN_BYTES = 1_500_000
Frame = dict[str, Any]


class Opinion(NamedTuple):
    """What an agent makes of the position before one move."""

    probabilities: Sequence[float]
    """One for each of the 131 actions."""
    value: float | None = None
    """Its value estimate for the seat that moves."""
    disagrees: bool = False
    """Whether it would have played otherwise."""


def _cards(names: Sequence[str]) -> str:
    return "".join(_LETTERS[name] for name in names)


def _table(game: Game) -> Frame:
    view, frame = game.view(0), {}
    for seat, hand in enumerate(game.reveal().hands):
        frame[f"hand{seat}"] = _cards(by_suit(hand))
        frame[f"shown{seat}"] = _cards(by_suit(view.shown[seat]))
    return frame | {
        "due": status_text(view, _SEATS[: game.rules.num_players]),
        "acts": game.to_act,
        "top": _cards(view.discard[-1:]),
        "pile": len(view.discard),
        "stock": view.stock_size,
        "suit": view.suit,
        "way": view.direction,
        "dealer": view.dealer,
        "round": view.round,
        "scores": view.scores,
    }


def _news(events: Sequence[Event]) -> Iterator[str | tuple[int, str]]:
    """Yield a sentence for each event. A private one is paired with the seat that saw it."""
    run: list[Event] = []
    for event, after in zip(events, [*events[1:], None], strict=False):
        run.append(event)
        if event.kind not in PRIVATE:
            yield from narrate([run.pop()], _SEATS)
        elif after is None or (after.actor, after.kind) != (event.actor, event.kind):
            yield event.actor, narrate(run, _SEATS)[0]
            run = []


def _waves(events: Sequence[Event], earlier: list[Any]) -> list[Any]:
    """Add these events' waves to the earlier ones. Each is a list of (seat, spoon, won)."""
    picks = [(e.actor, e.value) for e in events if e.kind == Kind.PICK]
    grabs = [(e.actor, e.value) for e in events if e.kind == Kind.GRAB]
    waves = [[(*pick, int(pick in grabs)) for pick in picks]] if picks else []
    losers = [e.actor for e in events if e.kind == Kind.RACE_LOST]
    for seat, spoon in set(grabs) - set(picks):  # the last spoon, which went by lot
        waves.append([(seat, spoon, 1), (losers[0], spoon, 0)])
    return [*earlier, *waves]


def _choice(view: View, action: int, opinion: Opinion, words: dict[str, int]) -> list[Any]:
    """List the seat, whether the agent disagrees, its value, the move made and the legal moves.

    A move is stored as the index of its text in `words`, which grows as new ones are met.
    """
    numbers = {
        legal: words.setdefault(move_text(view, legal, _SEATS), len(words))
        for legal in view.legal_actions
    }
    moves = [(numbers[a], round(1000 * float(opinion.probabilities[a]))) for a in numbers]
    value = None if opinion.value is None else round(float(opinion.value), 3)
    return [view.seat, int(opinion.disagrees), value, numbers[action], moves]


def _before_the_deal(game: Game, seat: int, action: int) -> Game:
    """Make a round's last move, and stop before the engine clears the table for the next deal."""
    state = game._state.copy()
    public = state.view(GAME)[0]["public"]
    public["rules"]["max_rounds"] = public["round"] + 1
    ended = Game._at(state)
    ended.apply(seat, action)
    return ended


def _scenes(game: Game) -> Iterator[tuple[int | None, Game, Sequence[Event]]]:
    """Each position, with the number of the move that is due, and the events that led to it."""
    told, moves, before = 0, game._moves, game
    for number, now in enumerate(game._positions()):
        news = now._events(told)
        told += len(news)
        deal = next((at for at, e in enumerate(news) if at and e.kind == Kind.ROUND_START), 0)
        if deal:
            yield None, _before_the_deal(before, *moves[number - 1]), news[:deal]
        yield number, now, news[deal:]
        before = now.clone()


def _frames(game: Game, opinions: Mapping[int, Opinion], words: dict[str, int]) -> list[Frame]:
    """Make a frame for each visible move. A frame holds only what differs from the one before."""
    frames: list[Frame] = []
    shown: Frame = {"waves": [], "points": []}
    moves, phase, racing = game._moves, None, False
    for number, now, news in _scenes(game):
        view = now.view(0)
        if news or view.phase != phase:
            frame = _table(now) | {"spoons": view.spoons_left}
            frame["waves"] = _waves(news, shown["waves"] if racing else [])
            frame["points"] = [event.value for event in news if event.kind == Kind.SCORE]
            if number is None:
                frame["due"] = f"Round {view.round + 1} is over"
            frames.append({k: v for k, v in frame.items() if v != shown.get(k)})
            frames[-1]["news"] = list(_news(news))
            shown, phase = frame, view.phase
            racing = bool(view.spoons_left) and any(s is not None for s in view.spoon_held)
        if number is not None and number in opinions and number < len(moves):
            seat, action = moves[number]
            choice = _choice(now.view(seat), action, opinions[number], words)
            frames[-1].setdefault("choices", []).append(choice)
    return frames


def replay_page(game: Game, agent: str = "", opinions: Mapping[int, Opinion] | None = None) -> str:
    """The HTML of a page that replays the game, and needs neither a server nor a network.

    `opinions` are those of the agent of that name, by the number of the move, counted from 0.
    """
    if not isinstance(game, Game):
        raise ValueError(f"game must be a Game, not {brief(game)}. Use Game.replay for a record.")
    game, words = game.clone(), dict[str, int]()
    data = {
        "names": game.names or seat_names(game.rules.num_players),
        "rules": vars(game.rules),
        "over": game.is_over,
        "agent": agent,
        "frames": _frames(game, opinions or {}, words),
        "moves": list(words),
    }
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    if len(text) > _MOST_PLAIN_BYTES:  # as it is when random players take thousands of turns
        text = json.dumps(base64.b64encode(zlib.compress(text.encode(), 9)).decode())
    parts = {
        suffix: files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    }
    page = parts["html"].replace("/*css*/", parts["css"]).replace("/*js*/", parts["js"])
    return page.replace("/*data*/", text.replace("<", "\\u003c"))  # last, as it has users' text


def notebook_html(game: Game) -> str:
    """Wrap the page in an iframe, which keeps its styles and keys apart from the notebook's."""
    page = html.escape(replay_page(game))
    style = "width:100%;height:760px;border:0"
    return (
        f'<iframe title="Spoons" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
    )
