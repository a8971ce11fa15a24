"""What a card does once it has been played."""

from spoons_env import cards
from spoons_env._compile import inlined
from spoons_env.engine import state
from spoons_env.engine.journal import note
from spoons_env.engine.piles import draw
from spoons_env.engine.race import start_race
from spoons_env.engine.state import Journal, State, ask, pass_turn, power_of, seat_after
from spoons_env.events import Kind


@inlined
def take_effect(game: State, journal: Journal) -> None:
    """The player goes out, or else the top card's power applies."""
    public = game["public"]
    seat, rank = public["player"], power_of(public, public["top"])
    if public["hand_sizes"][seat] == 0:
        note(journal, seat, Kind.OUT, 0, 0)
        public["phase"] = state.WENT_OUT
    elif rank == cards.KING:
        ask(game, state.TARGET, seat)
    elif rank == cards.QUEEN:
        _reverse(game, journal, seat)
    elif rank == cards.JACK:
        start_race(game)
    elif rank == cards.TEN:
        ask(game, state.TURN, seat)
    elif rank == cards.EIGHT:
        ask(game, state.SUIT, seat)
    elif rank == cards.TWO:
        ask(game, state.ANSWER, seat_after(public, seat, 1))
    else:
        pass_turn(game)


@inlined
def _reverse(game: State, journal: Journal, seat: int) -> None:
    public = game["public"]
    public["direction"] = -public["direction"]
    note(journal, seat, Kind.REVERSE, public["direction"], 0)
    if public["rules"]["etiquette"]:
        public["phase"] = state.REVERSAL
        game["secret"]["to_act"] = 1 << seat_after(public, seat, -1)
    else:
        pass_turn(game)


@inlined
def aim_king(game: State, journal: Journal, seat: int, places: int) -> None:
    """The named player draws two, and one more for each King beneath this one."""
    public = game["public"]
    target = seat_after(public, seat, places)
    public["last_attacker"][target] = seat
    note(journal, seat, Kind.TARGET, target, 0)
    draw(game, journal, target, 1 + public["kings"], Kind.PENALTY, state.TARGET)
    pass_turn(game)


@inlined
def name_suit(game: State, journal: Journal, seat: int, suit: int) -> None:
    game["public"]["suit"] = game["public"]["last_suit"][seat] = suit
    note(journal, seat, Kind.SUIT, suit, 0)
    pass_turn(game)
