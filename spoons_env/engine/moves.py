"""One move, from the action to the next choice that is owed."""

from spoons_env import actions
from spoons_env._compile import inlined
from spoons_env.engine import state
from spoons_env.engine.dealing import deal, name_starter, show_king
from spoons_env.engine.etiquette import offend, resolve_razz, right_call
from spoons_env.engine.journal import note
from spoons_env.engine.powers import aim_king, name_suit, take_effect
from spoons_env.engine.race import resolve_wave
from spoons_env.engine.scoring import score_round
from spoons_env.engine.state import Journal, State, as_seat, ask, choose_in_secret, pass_turn
from spoons_env.engine.turns import decline, hunt, play_card
from spoons_env.events import Kind


@inlined
def _take_turn(game: State, journal: Journal, seat: int, action: int) -> bool:
    public = game["public"]
    public["turns"] += 1
    if action < actions.FIRST_SHOW:
        play_card(game, journal, seat, action)
        if not public["rules"]["etiquette"]:
            return True
        ask(game, state.CALL, seat)
    elif public["phase"] == state.ANSWER:
        hunt(game, journal, seat)
    else:
        decline(game, journal, seat, action)
    return False


@inlined
def _mind_manners(game: State, journal: Journal, seat: int, action: int) -> bool:
    """A call, a razz, or a silence where a suit or a reversal is due."""
    public = game["public"]
    phase = public["phase"]
    if phase == state.RAZZ:
        if not choose_in_secret(game, seat, action):
            return False
        phase = resolve_razz(game, journal)
    else:
        right = phase == state.REVERSAL and action == actions.PASS
        if phase == state.CALL:
            note(journal, seat, Kind.CALL, action, 0)
            right = action == right_call(public)
        if not right:
            offend(game, journal, seat)
            return False
    if phase != state.CALL:
        pass_turn(game)
    return phase == state.CALL


@inlined
def move_in_round(game: State, journal: Journal, seat: int, action: int) -> bool:
    """Apply a legal action. If that ends the round, score it and return True."""
    public, seat = game["public"], as_seat(seat)
    phase = public["phase"]
    card_stands = False  # played, called and past any razz
    if phase == state.TURN or phase == state.ANSWER:
        card_stands = _take_turn(game, journal, seat, action)
    elif phase == state.SPOONS:
        if choose_in_secret(game, seat, action):
            resolve_wave(game, journal)
    elif phase == state.TARGET:
        aim_king(game, journal, seat, action - actions.FIRST_SEAT)
    elif phase == state.SUIT and action != actions.PASS:
        name_suit(game, journal, seat, action - actions.FIRST_SUIT)
    elif phase == state.SHOW_KING:
        show_king(game, journal, seat, action - actions.FIRST_SHOW)
    elif phase == state.NAME_STARTER:
        name_starter(game, journal, seat, action - actions.FIRST_SEAT)
    else:
        card_stands = _mind_manners(game, journal, seat, action)
    if card_stands:
        take_effect(game, journal)

    phase = public["phase"]
    turn_is_due = phase == state.TURN or phase == state.ANSWER
    if phase == state.WENT_OUT or (turn_is_due and public["turns"] >= public["rules"]["max_turns"]):
        score_round(game, journal)
        return True
    return False


@inlined
def move(game: State, journal: Journal, seat: int, action: int) -> None:
    """Apply a legal action, and deal the next round if one is due."""
    if move_in_round(game, journal, seat, action) and game["public"]["phase"] != state.OVER:
        deal(game, journal)
