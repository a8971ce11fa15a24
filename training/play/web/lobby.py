"""Each visitor's match: starting one, finding it again, and the limit on how many there are."""

import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from spoons_env import Game, Rules, records
from training._common.checks import MAX_SEED
from training._common.messages import say
from training.play.web.guard import digest
from training.play.web.ledger import Entry, Ledger
from training.play.web.match import Match, Refused
from training.play.web.roster import Roster

IDLE_SECONDS = 15 * 60
MAX_MATCHES = 10_000
_LETTERS_OF_AN_ID = 12


class Full(Exception):
    """Every place is taken."""


class Unplayable(Exception):
    """A stored match cannot go on."""


class Lobby:
    """A place is needed only to deal. It is held until the match ends, or its visitor is idle.

    Nobody is kept from a match that they have. One that has left memory is read from its record.
    """

    def __init__(self, ledger: Ledger, roster: Roster, places: int, seed: int | None) -> None:
        self._ledger, self.roster = ledger, roster
        self._places, self._seed = places, seed
        self._matches: dict[str, Match] = {}
        self._last_seen: dict[str, float] = {}
        self._lock = threading.RLock()
        for visitor, saved in ledger.last_saves().items():  # a restart takes nobody's place away
            if time.time() - saved <= IDLE_SECONDS and self.is_running(visitor):
                self._last_seen[visitor] = saved

    def _playing(self) -> set[str]:
        now = time.time()
        return {
            visitor
            for visitor, match in self._matches.items()
            if not match.game.is_over and now - self._last_seen[visitor] <= IDLE_SECONDS
        }

    def _keep(self, visitor: str, match: Match) -> None:
        if len(self._matches) >= self._places:
            for other in self._matches.keys() - self._playing():
                if not self._matches[other].lock.locked():
                    self._matches[other].save()
                    del self._matches[other], self._last_seen[other]
        self._matches[visitor], self._last_seen[visitor] = match, time.time()

    def peek(self, visitor: str) -> Match | None:
        """The match, if it is in memory. This waits for nothing, and is no sign of activity."""
        return self._matches.get(visitor)

    def find(self, visitor: str) -> Match | None:
        with self._lock:
            if visitor not in self._matches:
                if (latest := self._ledger.latest(visitor)) is None:
                    return None
                self._keep(visitor, self._resume(*latest))
            self._last_seen[visitor] = time.time()
            return self._matches[visitor]

    def is_running(self, visitor: str) -> bool:
        """Whether the visitor has a match that is not over, and can go on."""
        try:
            match = self.find(visitor)
        except Unplayable:
            return False
        return match is not None and not match.game.is_over

    def _anonymous_id(self, visitor: str) -> str:
        """Records are shared, so this gives away neither the cookie nor the secret."""
        return digest(f"{self._ledger.secret} {visitor}")[:_LETTERS_OF_AN_ID]

    def _resume(self, number: int, entry: Entry) -> Match:
        path = self._ledger.path(entry)
        try:
            record = Game.replay(records.load(path)).record()
            record.setdefault("visitor", self._anonymous_id(entry.visitor))  # an old one has none
            return Match(number, path, record, entry.agents, self.roster)
        except ValueError as error:
            say(f"The match in {path} cannot go on. {error}")  # which may name hidden cards
            raise Unplayable(
                "Your last match cannot go on. The server's terminal says why."
            ) from None

    def start(
        self, visitor: str, rules: Rules, agents: Sequence[str | None], after: int | None
    ) -> Match:
        """Deal a new match, in the place of the one numbered `after` or of one that is over."""
        with self._lock:
            latest = self._ledger.latest(visitor)
            if latest and latest[0] != after and self.is_running(visitor):
                dealt = self._matches[visitor]
                if (dealt.game.rules, latest[1].agents) == (rules, tuple(agents)):
                    return dealt  # to a double click
                raise Refused("Another tab has just dealt a match. Deal again to replace it.")
            number = len(self._ledger)
            if number >= MAX_MATCHES:
                raise Full(
                    f"This server has its {MAX_MATCHES:,} matches, and needs a new --record."
                )
            playing = self._playing()
            if visitor not in playing and len(playing) >= self._places:
                raise Full(
                    f"Every table is taken: the limit is {self._places}. Try again in a while."
                )
            # No two share their deals, as the replay of one would show the hands of the other.
            seed = None if self._seed is None else (self._seed + number) % (MAX_SEED + 1)
            entry = Entry(record=self._ledger.unused_name(), visitor=visitor, agents=tuple(agents))
            path = self._ledger.path(entry)
            labels = {
                "visitor": self._anonymous_id(visitor),
                "started": datetime.now(UTC).isoformat(timespec="seconds"),
                "hints": [],
            }
            match = Match(number, path, Game(rules, seed).record() | labels, agents, self.roster)
            match.save()
            self._ledger.add(entry)
            self._keep(visitor, match)
            say(f"A match has begun. Its record is {path}")
            return match

    def latest_number(self, visitor: str) -> int | None:
        with self._lock:
            latest = self._ledger.latest(visitor)
        return None if latest is None else latest[0]
