"""One visitor's match: its moves, its record, and all that the visitor is told of it."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spoons_env import Game, Phase, View, actions, records, text
from spoons_env.render import Film, Mistake, move_label
from training._common.messages import printable
from training.play.hints import NO_HINT
from training.play.reviewing import Move, costliest
from training.play.web.roster import Roster

_SECONDS_AN_ANSWER = 0.05
_FRAMES_OF_NEWS = 30
_MOVES_IN_A_HINT = 3


class Refused(Exception):
    """The visitor may not do that. Unlike other errors, its message is fit for them to read."""


def _moves(view: View) -> dict[str, int]:
    """The legal actions by the page's names, which are a record's but for absolute seats."""
    if view.phase in (Phase.TARGET, Phase.NAME_STARTER):
        return {text.short_move_text(view, action): action for action in view.legal_actions}
    return {actions.describe(action): action for action in view.legal_actions}


def _objections(view: View) -> dict[str, str]:
    """Why each move with a card is illegal, in an ordinary turn."""
    found = {}
    if view.phase == Phase.TURN:
        for words in [
            "draw",
            *(f"{verb} {card}" for verb in ("play", "show") for card in view.hand),
        ]:
            try:
                text.parse_move(view, words)
            except ValueError as error:
                found[words] = str(error)
    return found


def _reviewed(move: Move, mistake: Mistake, hinted_by: str | None) -> dict[str, Any]:
    return {
        "top": move.view.discard[-1],
        "suit": move.view.suit,
        "hand": move.view.hand,
        "made": move_label(move.view, move.action),
        "better": move_label(move.view, mistake.better),
        "cost": mistake.cost,
        "of": mistake.of,
        "hintedBy": hinted_by,
    }


def _result(frame: dict[str, Any]) -> dict[str, Any]:
    """How a round ended, from its last frame."""
    hands = [frame[f"hand{seat}"] for seat in range(len(frame["points"]))]
    return {"hands": hands, **{key: frame[key] for key in ("points", "scores", "why")}}


class Match:
    """Goes on from the end of a record. `agents` has a name for each seat, and None for the person.

    Hold `lock` to use it, but for `review` and `mistakes`, which are slow and take it briefly.
    """

    def __init__(
        self,
        number: int,
        path: Path,
        record: dict[str, Any],
        agents: Sequence[str | None],
        roster: Roster,
    ) -> None:
        self.number, self._path, self._agents = number, path, agents
        self.seat = agents.index(None)
        self.lock = threading.Lock()
        self.game = Game.replay(record)
        record, rules = self.game.record(), self.game.rules
        roster.check([name for name in agents if name is not None], rules)
        self._adviser = roster.adviser(rules)
        self._opponents = {
            seat: roster.opponent(name, record["seed"], seat)
            for seat, name in enumerate(agents)
            if name is not None
        }
        self._name_the_players()
        self._film = Film(self.seat)
        self._own_moves: list[Move] = []
        self._reviews: dict[int, list[tuple[Move, Mistake]]] = {}
        self.moves = len(record["actions"])
        self._hints = set(record.get("hints", ()))
        self._is_saved = path.exists()
        for made, position in enumerate(Game.positions(record)):
            self._film.add(position)
            if made < self.moves:
                seat, words = record["actions"][made]
                if seat == self.seat:
                    self._own_moves.append(Move.at(made, position, seat, actions.parse(words)))

    def _name_the_players(self) -> None:
        """A pool's members are drawn from the seed, and must be those who have played so far."""
        recorded = self.game.names
        self.game.names = [
            records.HUMAN if seat == self.seat else self._opponents[seat].name
            for seat in range(len(self._agents))
        ]
        if recorded and recorded != self.game.names:
            raise ValueError("Its players are no longer those that the record names.")

    def _apply(self, seat: int, action: int) -> None:
        self.game.apply(seat, action)
        self.moves += 1
        self._is_saved = False
        self._film.add(self.game)

    def save(self) -> None:
        if not self._is_saved:
            hints = {"hints": sorted(self._hints)} if self._hints else {}
            records.save(self.game.record() | hints, self._path)
            self._is_saved = True

    def _is_an_agent_due(self) -> bool:
        return not self.game.is_over and self.game.to_act[0] != self.seat

    def _is_asked(self, move: int) -> bool:
        return move == self.moves and self.game.to_act[:1] == (self.seat,)

    def play(self, move: int, words: str) -> None:
        """Make the visitor's move, unless a double click or another tab has made that one."""
        if not self._is_asked(move):
            return
        view = self.game.view(self.seat)
        legal = _moves(view)
        if words not in legal:
            raise Refused(_objections(view).get(words, "That is not possible now."))
        self._own_moves.append(Move.at(move, self.game, self.seat, legal[words]))
        self._apply(self.seat, legal[words])

    def advance(self) -> None:
        """Let the agents move. It stops early for slow ones, whose moves then show one by one."""
        deadline = time.monotonic() + _SECONDS_AN_ANSWER
        while self._is_an_agent_due():
            seat = self.game.to_act[0]
            self._apply(seat, self._opponents[seat].choose(self.game.view(seat), self.moves))
            if time.monotonic() > deadline:
                break

    def _fresh_result(self) -> int | None:
        """The last frame of the round before, unless the visitor has moved since."""
        view = self.game.view(self.seat)
        has_moved = self._own_moves and self._own_moves[-1].view.round == view.round
        if has_moved or self.game.is_over:
            return None
        return max(
            (n for n, frame in enumerate(self._film.frames) if frame["points"]), default=None
        )

    def state(self, since: int | None) -> dict[str, Any]:
        """What the page is told, with the frames from `since` on. It is saved before it is told."""
        self.save()
        view, frames = self.game.view(self.seat), self._film.frames
        fresh_result = self._fresh_result()
        if since is None or since > len(frames):
            since = max((fresh_result or len(frames)) - _FRAMES_OF_NEWS, 0)
        is_asked = self._is_asked(self.moves)
        legal = _moves(view) if is_asked else {}
        # A member's name gives its habits away, so until the end it goes by its pool's.
        names = self.game.names if self.game.is_over else self._agents
        return {
            "match": self.number,
            "move": self.moves,
            "seat": self.seat,
            "names": ["You" if s == self.seat else printable(n) for s, n in enumerate(names)],
            "rules": vars(view.rules),
            "since": since,
            "frames": frames[since:],
            "results": [_result(frame) for frame in frames if frame["points"]],
            "freshResult": fresh_result,
            "waiting": self._is_an_agent_due(),
            "legal": list(legal),
            "labels": {name: move_label(view, action) for name, action in legal.items()},
            "objections": _objections(view) if is_asked else {},
            "kings": view.kings,
        }

    def hint(self, move: int) -> dict[str, Any]:
        if not self._is_asked(move):
            raise Refused("It is not your move.")
        view = self.game.view(self.seat)
        names = {action: name for name, action in _moves(view).items()}
        moves = [
            {"move": names[action], "words": move_label(view, action), "chance": chance}
            for action, chance in self._adviser.hinted_moves(view, move)[:_MOVES_IN_A_HINT]
        ]
        if not moves:
            return {"agent": self._adviser.name, "moves": [], "instead": NO_HINT}
        self._hints.add(move)
        self._is_saved = False
        self.save()
        return {"agent": self._adviser.name, "moves": moves}

    def _costliest(self, round_number: int) -> list[tuple[Move, Mistake]]:
        with self.lock:
            if round_number >= self.game.view(self.seat).round + self.game.is_over:
                raise Refused("That round is not over yet.")
            moves = [move for move in self._own_moves if move.view.round == round_number]
        if round_number not in self._reviews:
            self._reviews[round_number] = costliest(moves)
        return self._reviews[round_number]

    def review(self, round_number: int) -> list[dict[str, Any]]:
        return [
            _reviewed(move, mistake, self._adviser.name if move.number in self._hints else None)
            for move, mistake in self._costliest(round_number)
        ]

    def mistakes(self) -> dict[int, Mistake]:
        """Those of every round of a finished match, by the number of the move."""
        rounds = range(self.game.view(self.seat).round + 1)
        return {move.number: mistake for each in rounds for move, mistake in self._costliest(each)}
