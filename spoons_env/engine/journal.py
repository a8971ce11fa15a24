"""Where a move writes its events, if anybody wants them."""

from spoons_env._compile import inlined
from spoons_env.engine.state import Journal, record
from spoons_env.events import Kind

# No move makes more: a hunt of the whole stock, then a round's end and the next deal.
CAPACITY = 256
JOURNAL = record(("wanted", "i8"), ("count", "i8"), ("rows", "i2", (CAPACITY, 4)))


@inlined
def note(journal: Journal, actor: int, kind: Kind, value: int, count: int) -> None:
    if journal["wanted"]:
        row = journal["rows"][journal["count"]]
        row[0], row[1], row[2], row[3] = actor, kind.value, value, count
        journal["count"] += 1
