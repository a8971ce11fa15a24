"""Playing, watching and stepping through one match."""

import time
from collections.abc import Mapping
from typing import Any

from spoons_env import Game, Phase, View, text
from spoons_env.bots import Player
from spoons_env.events import Kind
from training.play.hints import NO_HINT, hinted_moves
from training.play.screen import HELP, Screen

_MOVES_IN_A_HINT = 6
_REPLAY_HELP = "Enter shows the next move; a number goes that many on; end, or quit."


def _hint(view: View, adviser: Player) -> str | None:
    likeliest = hinted_moves(view, adviser)[:_MOVES_IN_A_HINT]
    moves = [f"{text.short_move_text(view, action)} {chance:.0%}" for action, chance in likeliest]
    return f"{adviser.name}: {', '.join(moves)}" if moves else None


def _ask_move(game: Game, seat: int, screen: Screen, adviser: Player, hints: set[int]) -> int:
    view = game.view(seat)
    screen.show_table(game)
    while True:
        screen.say(text.move_prompt(view), "cyan")
        typed = screen.ask()
        word = typed.strip().lower()
        if word in ("help", "?"):
            screen.say(HELP)
        elif word == "table":
            screen.show_table(game)
        elif word == "hint":
            hint = _hint(view, adviser)
            if hint:
                hints.add(len(game.record()["actions"]))
            screen.say(hint or NO_HINT)
        elif word:
            try:
                return text.parse_move(view, typed)
            except ValueError as error:
                screen.say(str(error), "yellow")
        elif len(view.legal_actions) == 1:
            return view.legal_actions[0]


def play(
    game: Game,
    players: list[Player],
    human: int | None,
    screen: Screen,
    delay: float,
    hints: set[int],
) -> None:
    """Play the match to its end. The agent in the human's seat only gives hints.

    The number of each move that had one is added to `hints`.
    """
    while not game.is_over:
        seat = game.to_act[0]
        if screen.tell_news(game) and human is None:
            if game.view(seat).phase == Phase.TURN:
                screen.show_table(game)
            time.sleep(delay)
        if seat == human:
            game.apply(seat, _ask_move(game, seat, screen, players[seat], hints))
        else:
            game.apply(seat, players[seat].choose(game.view(seat)))
    screen.tell_news(game)
    screen.show_table(game)


def play_unseen(game: Game, players: list[Player], screen: Screen) -> None:
    """Let the agents play the match to its end, and tell only how it ended."""
    while not game.is_over:
        seat = game.to_act[0]
        game.apply(seat, players[seat].choose(game.view(seat)))
    view = game.view(0)
    screen.say(f"Rounds: {view.round + 1}. Moves: {len(game.record()['actions']):,}.")
    width = max(map(len, screen.names))
    for seat in sorted(range(len(players)), key=view.scores.__getitem__):
        screen.say(f"{screen.names[seat]:{width}} {view.scores[seat]:4} points")
    wins = [event for event in game.events() if event.kind == Kind.WIN]
    screen.say(" ".join(text.narrate(wins, screen.names)))


def _ask_steps(screen: Screen) -> int:
    while (typed := screen.ask().strip().lower() or "1") != "end":
        if typed.isdecimal():
            return int(typed[:9])
        screen.say(_REPLAY_HELP, "cyan")
    return 10**9


def step_through(record: Mapping[str, Any], screen: Screen) -> None:
    screen.say(_REPLAY_HELP, "cyan")
    skip = 0
    for game in Game.positions(record):
        if not screen.tell_news(game):
            continue
        skip -= 1
        if skip < 1 and not game.is_over:
            screen.show_table(game)
            skip = _ask_steps(screen)
    screen.show_table(game)
