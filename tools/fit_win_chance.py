"""Check the estimate of the chance to win against a new fit: `python -m tools.fit_win_chance`."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from spoons_env import Batch, Rules, features
from spoons_env.features.shaping import POINTS_A_ROUND
from spoons_env.features.standings import Fit, fill_prospects

GAMES, SEED = 32_768, 2**62
OTHER_RULES: list[dict[str, Any]] = [
    *({"target_score": target} for target in (100, 250, 1000)),
    *({"max_rounds": rounds} for rounds in (2, 4, 8)),
]


class Standings(NamedTuple):
    scores: np.ndarray
    seated: np.ndarray
    points_to_go: np.ndarray

    def chances(self) -> np.ndarray:
        return features.prospects(self.scores, self.seated.sum(axis=1), self.points_to_go)[0]


def experts_matches(games: int, **options: Any) -> tuple[Standings, np.ndarray]:
    """The standings after each round but the last, and each seat's share of the win."""
    rules, sizes = Rules(**options), [3, 4, 5, 6, 7, 8]
    batch = Batch(
        games, SEED, [None, *["expert"] * 7], restart=False, rules=rules, num_players=sizes
    )
    step, rewards, seen, matches = batch.reset(), np.zeros((games, 8)), [], []
    rounds = np.zeros(games)
    while not step.done.all():
        step = batch.step(batch.suggest("expert"))
        rewards, rounds = rewards + step.rewards, rounds + step.rounds
        matches.append(rows := np.flatnonzero(step.round_over & ~step.done))
        to_go = rules.target_score - step.scores[rows].max(axis=1)
        if rules.max_rounds:
            to_go = np.minimum(to_go, POINTS_A_ROUND * (rules.max_rounds - rounds[rows] - 1))
        seen.append(Standings(step.scores[rows].astype(float), step.seats[rows] >= 0, to_go))
    now = Standings(*map(np.concatenate, zip(*seen, strict=True)))
    won = (rewards[np.concatenate(matches)] >= 0) & now.seated  # only losers are paid less
    return now, won / won.sum(axis=1, keepdims=True)


def log_loss(chances: np.ndarray, shares: np.ndarray) -> float:
    return -(shares * np.log(chances + 1e-12)).sum() / len(shares)


def main() -> None:
    now, shares = experts_matches(GAMES)

    def loss(fit: np.ndarray) -> float:
        chances, stakes = np.zeros(shares.shape), np.zeros(shares.shape)
        fill_prospects(now.scores, now.seated.sum(axis=1), Fit(*fit.tolist()), chances, stakes)
        return log_loss(chances, shares)

    bounds = [(1, 20), (-2, 30), (0, 1), (5, 500), (0, 2000)]
    best = minimize(loss, [5, 1, 0.05, 50, 50], method="SLSQP", bounds=bounds, tol=1e-9)
    print(f"Log loss on {len(shares):,} rounds:")
    print(f"{log_loss(now.chances(), shares):.4f}  the estimate in use")
    print(f"{best.fun:.4f}  a new fit, {tuple(best.x.round(3).tolist())}")

    print("Under other rules, with the points to go as they are counted, halved and doubled:")
    for options in OTHER_RULES:
        now, shares = experts_matches(GAMES // 4, **options)
        scaled = (now._replace(points_to_go=now.points_to_go * scale) for scale in (1, 0.5, 2))
        print(*(f"{log_loss(each.chances(), shares):.4f}" for each in scaled), options)


if __name__ == "__main__":
    main()
