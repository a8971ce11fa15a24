"""From a name to a built-in player."""

from typing import Any

from spoons_env._checks import one_of, real, whole
from spoons_env.bots.bot import LISTED_NAMES, Bot
from spoons_env.bots.member import Member
from spoons_env.bots.network.compiled import SHIPPED, shipped
from spoons_env.bots.pools import Pool
from spoons_env.bots.population import MEMBERS, POOLS

DEFAULT_PLAYOUTS = 2048
MAX_PLAYOUTS = 1_000_000


def make(
    name: str,
    *,
    slip: float | None = None,
    attention: float | None = None,
    playouts: int | None = None,
) -> Any:
    """A built-in bot, a shipped network, a pool of the population, or one of its members.

    With etiquette, `slip` is how often it breaks a rule and `attention` how often it razzes. By
    default `random` and `eager` do both at random, each member has its own manners, and the others
    never slip and always razz. `playouts` is the budget of `search` for one move.
    """
    if not (isinstance(name, str) and name in MEMBERS):
        one_of("A bot's name", name, LISTED_NAMES)
    if name in SHIPPED:
        if any(option is not None for option in (slip, attention, playouts)):
            raise ValueError(f"{name} is a network, with no slip, attention or playouts to set.")
        return shipped(name).fork()
    manners = {"slip": slip, "attention": attention}
    options = {key: real(key, rate, 0, 1) for key, rate in manners.items() if rate is not None}
    if name == "search":
        playouts = DEFAULT_PLAYOUTS if playouts is None else playouts
        options["playouts"] = whole("playouts", playouts, 1, MAX_PLAYOUTS)
    elif playouts is not None:
        raise ValueError(f"Only search takes playouts, not {name}. Leave it out.")
    if name in MEMBERS:
        arguments: dict[str, Any] = MEMBERS[name] | options
        member = Member(**arguments, name=name)
        member._options = options
        return member
    if name not in POOLS:
        return Bot(name, options)
    pool = Pool({make(member, slip=slip, attention=attention): 1 for member in POOLS[name]})
    pool.name = name
    return pool
