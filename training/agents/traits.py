"""What tells one rule bot from another, so that a run can say which of them it has met."""

from spoons_env import bots
from training.agents.origin import STRANGERS


def traits_of(bot: bots.Bot | bots.Pool) -> frozenset[str]:
    """For a rule bot, or a pool that `make` gave."""
    if isinstance(bot, bots.Pool):
        return frozenset().union(*map(traits_of, bot.members))
    traits = set(bot.parts)
    traits |= {f"style {style}" for style in bot.styles}
    traits |= {f"habit {habit}" for habit in bot.habits - {"random"}}
    if bot.held_out:
        traits.add(STRANGERS)
    return frozenset(traits)
