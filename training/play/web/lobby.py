"""Each visitor's match: starting one, finding it again, and the limit on how many there are."""

import threading
import time
from collections.abc import Sequence

from spoons_env import Game, Rules, records
from training._common.checks import MAX_SEED
from training._common.messages import say
from training.play.web.ledger import Entry, Ledger
from training.play.web.match import Match
from training.play.web.roster import Roster

IDLE_SECONDS = 15 * 60
MAX_MATCHES = 10_000


class Full(Exception):
    """Every place is taken."""


class Unplayable(Exception):
    """A stored match cannot go on."""


class Lobby:
    """A visitor who has been idle gives up their place, and gets the match back from its record."""

    def __init__(self, ledger: Ledger, roster: Roster, places: int, seed: int | None) -> None:
        self._ledger, self.roster = ledger, roster
        self._places, self._seed = places, seed
        self._matches: dict[str, Match] = {}
        self._last_seen: dict[str, float] = {}
        self._lock = threading.RLock()

    def _make_room(self) -> None:
        now = time.monotonic()
        for visitor, match in list(self._matches.items()):
            is_done = match.game.is_over or now - self._last_seen[visitor] > IDLE_SECONDS
            if len(self._matches) >= self._places and is_done and not match.lock.locked():
                match.save()
                del self._matches[visitor], self._last_seen[visitor]
        if len(self._matches) >= self._places:
            raise Full(f"Every table is taken: the limit is {self._places}. Try again in a while.")

    def peek(self, visitor: str) -> Match | None:
        """The match, if it is in memory. This waits for nothing, and is no sign of activity."""
        return self._matches.get(visitor)

    def find(self, visitor: str) -> Match | None:
        with self._lock:
            if visitor not in self._matches:
                if (latest := self._ledger.latest(visitor)) is None:
                    return None
                self._make_room()
                self._matches[visitor] = self._resume(*latest)
            self._last_seen[visitor] = time.monotonic()
            return self._matches[visitor]

    def _resume(self, number: int, entry: Entry) -> Match:
        path = self._ledger.path(entry)
        try:
            return Match(number, path, records.load(path), entry.agents, self.roster)
        except ValueError as error:
            say(f"The match in {path} cannot go on. {error}")  # which may name hidden cards
            raise Unplayable(
                "Your last match cannot go on. The server's terminal says why."
            ) from None

    def start(
        self, visitor: str, rules: Rules, agents: Sequence[str | None], after: int | None
    ) -> Match:
        """Deal a new match, unless a double click or another tab has dealt one since `after`."""
        with self._lock:
            latest = self._ledger.latest(visitor)
            if latest and latest[0] != after and (dealt := self.find(visitor)):
                return dealt
            number = len(self._ledger)
            if number >= MAX_MATCHES:
                raise Full(
                    f"This server has its {MAX_MATCHES:,} matches, and needs a new --record."
                )
            if visitor not in self._matches:
                self._make_room()
            # No two share their deals, as the replay of one would show the hands of the other.
            seed = None if self._seed is None else (self._seed + number) % (MAX_SEED + 1)
            entry = Entry(record=self._ledger.unused_name(), visitor=visitor, agents=tuple(agents))
            path = self._ledger.path(entry)
            match = Match(number, path, Game(rules, seed).record(), agents, self.roster)
            match.save()
            self._ledger.add(entry)
            self._matches[visitor], self._last_seen[visitor] = match, time.monotonic()
            say(f"A match has begun. Its record is {path}")
            return match

    def latest_number(self, visitor: str) -> int | None:
        with self._lock:
            latest = self._ledger.latest(visitor)
        return None if latest is None else latest[0]
