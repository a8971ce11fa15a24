"""Calls, violations and the razz."""

from spoons_env import actions, cards
from spoons_env._compile import compiled, inlined
from spoons_env.engine.journal import note
from spoons_env.engine.piles import draw
from spoons_env.engine.state import NOBODY, RAZZ, Journal, Public, State, players, power_of
from spoons_env.events import Kind


@inlined
def right_call(public: Public) -> int:
    rank = power_of(public, public["top"])
    if rank == cards.QUEEN:
        return actions.CALL_ROLLER_COASTER
    if rank == cards.JACK:
        return actions.CALL_SPOONS
    return actions.CALL_REPEAT if rank == cards.TEN else actions.CALL_RANK


@compiled
def offend(game: State, journal: Journal, seat: int) -> None:
    """After a violation, everybody else may razz."""
    public = game["public"]
    note(journal, seat, Kind.VIOLATION, public["phase"], 0)
    public["offender"], public["offence"] = seat, public["phase"]
    public["phase"] = RAZZ
    game["secret"]["to_act"] = ((1 << players(public)) - 1) & ~(1 << seat)


@compiled
def resolve_razz(game: State, journal: Journal) -> int:
    """The offender draws one if anybody razzed. Returns the phase that was interrupted."""
    public, picks = game["public"], game["secret"]["picks"]
    razzed = False
    for seat in range(players(public)):
        if picks[seat] == actions.RAZZ:
            note(journal, seat, Kind.RAZZ, public["offender"], 0)
            razzed = True
        picks[seat] = 0
    if razzed:
        draw(game, journal, public["offender"], 1, Kind.PENALTY, RAZZ)
    offence = public["offence"]
    public["offender"], public["offence"] = NOBODY, 0
    return offence
