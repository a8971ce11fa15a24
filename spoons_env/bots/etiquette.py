"""A bot's calls, slips and razzes."""

from spoons_env import actions
from spoons_env._compile import compiled
from spoons_env.engine import state
from spoons_env.engine.etiquette import right_call
from spoons_env.engine.legal import MAY_PASS, Legal
from spoons_env.engine.state import Array, Public
from spoons_env.engine.streams import any_of, uniform

AT_RANDOM = -1.0
"""A rate that leaves etiquette to a bot whose other choices are random."""
UNDECIDED = -1


@compiled
def etiquette_action(
    public: Public, legal: Legal, slip: float, attention: float, stream: Array
) -> tuple[int, Legal]:
    """Return the action that etiquette settles, or `UNDECIDED`, and the actions left to choose."""
    phase = public["phase"]
    if phase == state.RAZZ and attention != AT_RANDOM:
        return (actions.RAZZ if uniform(stream) < attention else actions.PASS), legal
    if slip == AT_RANDOM:
        return UNDECIDED, legal
    if phase == state.CALL:
        call = right_call(public)
        if uniform(stream) < slip:
            call = actions.DRAW + any_of(
                stream, legal[actions.OTHERS] & ~(1 << call - actions.DRAW)
            )
        return call, legal
    if phase == state.REVERSAL:
        return (actions.JUMP_IN if uniform(stream) < slip else actions.PASS), legal
    if phase == state.SUIT:
        silent = uniform(stream) < slip
        return (actions.PASS if silent else UNDECIDED), (0, 0, legal[actions.OTHERS] & ~MAY_PASS)
    return UNDECIDED, legal
