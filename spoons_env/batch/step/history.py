"""The last events that each seat of each game has seen, kept in a ring."""

from spoons_env._compile import compiled, kernel
from spoons_env.engine.bits import has
from spoons_env.engine.state import Array, Journal
from spoons_env.events import PRIVATE, Event

MAX_HISTORY = 4096
_PRIVATE = sum(1 << kind for kind in PRIVATE)
_ACTOR, _KIND = Event._fields.index("actor"), Event._fields.index("kind")
_COLUMNS = len(Event._fields)


@compiled
def record_events(journal: Journal, players: int, rings: Array, totals: Array) -> None:
    """Move the journal's events into the ring of each seat that saw them."""
    for index in range(journal["count"]):
        event = journal["rows"][index]
        for seat in range(players):
            if event[_ACTOR] == seat or not has(_PRIVATE, event[_KIND]):
                place = totals[seat] % rings.shape[1]
                for column in range(_COLUMNS):
                    rings[seat, place, column] = event[column]
                totals[seat] += 1
    journal["count"] = 0


@compiled
def write_history(ring: Array, total: int, out: Array) -> None:
    """Write the latest events into `out`, which must not be longer than the ring."""
    place = (total - len(out)) % len(ring)
    for row in range(len(out)):
        for column in range(_COLUMNS):
            out[row, column] = ring[place, column] if total - len(out) + row >= 0 else 0
        place = place + 1 if place + 1 < len(ring) else 0


@kernel
def write_histories(rings: Array, totals: Array, rows: Array, seats: Array, out: Array) -> None:
    for index, row in enumerate(rows):
        write_history(rings[row, seats[index]], totals[row, seats[index]], out[index])
