"""The manual's table of what each power does: `python -m tools.house_rules`."""

import numpy as np

from spoons_env import Game, Rules, play
from spoons_env.events import Kind
from training.evaluation import evaluate, stats

SEED, MATCHES, ROUNDS = 2026, 10_000, 4000
_TURNS = (Kind.PLAY, Kind.DRAW, Kind.PASS, Kind.HUNT)


def row(name: str, powers: str) -> str:
    rules = Rules(max_rounds=1, powers=powers)
    games = (play(Game(rules, SEED + n), "expert", n) for n in range(ROUNDS))
    turns = np.array([sum(event.kind in _TURNS for event in game.events()) for game in games])
    margin = stats.t_margin(turns)
    result = evaluate("expert", "eager", matches=MATCHES, seed=SEED, powers=powers)
    rate, low, high = (100 * each for each in (result.win_rate, *result.win_rate_ci))
    return f"| {name} | {turns.mean():.1f} ± {margin:.1f} | {rate:.1f} ({low:.1f}–{high:.1f}) |"


if __name__ == "__main__":
    print(row("All powers", Rules.powers))
    for rank in Rules.powers:
        print(row(f"Without `{rank}`", Rules.powers.replace(rank, "")))
    print(row("No powers", ""))
