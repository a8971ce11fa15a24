"""The race for spoons after a Jack, in waves of secret picks."""

from spoons_env._compile import compiled, inlined
from spoons_env.actions import FIRST_SPOON
from spoons_env.engine.bits import has, lowest, size
from spoons_env.engine.journal import note
from spoons_env.engine.piles import draw
from spoons_env.engine.state import (
    SEATS,
    SPOONS,
    WENT_OUT,
    Journal,
    Public,
    State,
    pass_turn,
    players,
)
from spoons_env.engine.streams import any_of
from spoons_env.events import Kind


@inlined
def start_race(game: State) -> None:
    public = game["public"]
    public["phase"] = SPOONS
    public["racing"] = game["secret"]["to_act"] = (1 << players(public)) - 1
    public["spoons_left"] = public["racing"] >> 1
    for seat in range(SEATS):
        public["spoon_held"][seat] = -1


@inlined
def _grab(public: Public, journal: Journal, seat: int, spoon: int) -> None:
    public["racing"] &= ~(1 << seat)
    public["spoons_left"] &= ~(1 << spoon)
    public["spoon_held"][seat] = spoon
    note(journal, seat, Kind.GRAB, spoon, 0)


@compiled
def resolve_wave(game: State, journal: Journal) -> None:
    """Each spoon picked goes to the Jack's player if they picked it, and otherwise by lot."""
    public, secret = game["public"], game["secret"]
    reaching = picked = 0  # `reaching` has a byte of seats for each spoon
    racers = public["racing"]
    while racers:
        seat = lowest(racers)
        racers &= racers - 1
        spoon = secret["picks"][seat] - FIRST_SPOON
        secret["picks"][seat] = 0
        public["last_spoon"][seat] = spoon
        reaching |= 1 << (8 * spoon + seat)
        picked |= 1 << spoon
        note(journal, seat, Kind.PICK, spoon, 0)
    while picked:
        spoon = lowest(picked)
        picked &= picked - 1
        rivals = (reaching >> 8 * spoon) & 255
        head_start = has(rivals, public["player"])
        winner = public["player"] if head_start else any_of(secret["chance"], rivals)
        _grab(public, journal, winner, spoon)
    if size(public["spoons_left"]) == 1:
        winner = any_of(secret["chance"], public["racing"])
        _grab(public, journal, winner, lowest(public["spoons_left"]))
    if public["spoons_left"]:
        secret["to_act"] = public["racing"]
        return
    loser = lowest(public["racing"])
    public["racing"], public["last_loser"] = 0, loser
    game["tally"]["races"] += 1
    game["tally"]["races_lost"][loser] += 1
    note(journal, loser, Kind.RACE_LOST, 0, 0)
    if public["rules"]["race_only"]:
        public["phase"] = WENT_OUT
    else:
        draw(game, journal, loser, 1, Kind.PENALTY, SPOONS)
        pass_turn(game)
