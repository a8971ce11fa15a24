"""Rewrite the transcripts of the tests' records: `python -m tools.write_records`.

A record that is missing is played first. One that exists is never changed.
"""

from pathlib import Path

import numpy as np

from spoons_env import Game, Rules, bots, records
from spoons_env.text import narrate
from spoons_env.text.names import seat_names

FOLDER = Path(__file__).parents[1] / "tests" / "data" / "records"


def transcript(game: Game) -> str:
    """Every event, each seat's hidden cards included."""
    return "\n".join(narrate(game.events(), seat_names(game.rules.num_players))) + "\n"


def main() -> None:
    hands = [["2H", "KC", "JD"], ["5S"], ["KD", "QS", "8C"]]
    games = {
        "three": (Game(Rules(3, reshuffle=False, max_rounds=1, max_turns=260), 1), "random"),
        "four": (Game(Rules(target_score=150), 2), "expert"),
        "eight-etiquette": (Game(Rules(8, etiquette=True, max_rounds=1), 3), "eager"),
        "set-up": (Game(Rules(3), 4, dealer=2, hands=hands, scores=[480, 490, 495]), "greedy"),
    }
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, (game, player) in games.items():
        path, bot, rng = FOLDER / f"{name}.json", bots.make(player), np.random.default_rng(0)
        if not path.exists():
            while not game.is_over:
                game.apply(game.to_act[0], bot.act(game.view(game.to_act[0]), rng))
            records.save(game.record(), path)
        path.with_suffix(".txt").write_text(transcript(Game.replay(records.load(path))), "utf-8")


if __name__ == "__main__":
    main()
