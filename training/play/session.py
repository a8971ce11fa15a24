"""Playing, watching and stepping through one match."""

import time
from collections.abc import Mapping
from typing import Any

from spoons_env import Game, Phase
from training.play import moves
from training.play.screen import HELP, Screen
from training.play.seats import Seated

_REPLAY_HELP = "Enter shows the next move; a number goes that many on; end, or quit."


def _ask_move(game: Game, seat: int, screen: Screen, adviser: Seated) -> int:
    view = game.view(seat)
    screen.show_table(game)
    while True:
        screen.say(moves.question(view), "cyan")
        typed = screen.ask()
        word = typed.strip().lower()
        if word in ("help", "?"):
            screen.say(HELP)
        elif word == "table":
            screen.show_table(game)
        elif word == "hint":
            screen.say(f"{adviser.name}: {moves.hint(view, adviser.chances(game).tolist())}")
        elif word:
            try:
                return moves.read_move(view, typed)
            except ValueError as error:
                screen.say(str(error), "yellow")
        elif len(view.legal_actions) == 1:
            return view.legal_actions[0]


def play(
    game: Game, players: list[Seated], human: int | None, screen: Screen, delay: float
) -> None:
    """The agent in the human's seat only gives hints."""
    while not game.is_over:
        seat = game.to_act[0]
        if screen.tell_news(game) and human is None:
            if game.view(seat).phase == Phase.TURN:
                screen.show_table(game)
            time.sleep(delay)
        if seat == human:
            players[seat].follow(game)
            game.apply(seat, _ask_move(game, seat, screen, players[seat]))
        else:
            game.apply(seat, players[seat].choose(game))
    screen.tell_news(game)
    screen.show_table(game)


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
        if (skip := skip - 1) < 1 and not game.is_over:
            screen.show_table(game)
            skip = _ask_steps(screen)
    screen.show_table(game)
