"""Check the estimate of the chance to win against a new fit: `python -m tools.fit_win_chance`."""

import numpy as np
from scipy.optimize import minimize

from spoons_env import Batch
from training.features.standings import fitted_chances
from training.learner.shaping import prospects

GAMES, STEPS, SEED = 4096, 3000, 2**62


def experts_matches() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The totals after each round but the last, who was seated, and their shares of the win."""
    batch = Batch(GAMES, SEED, [None, *["expert"] * 7], num_players=[3, 4, 5, 6, 7, 8])
    seated = batch.reset().seats >= 0
    so_far: list[list[np.ndarray]] = [[] for _ in range(GAMES)]
    rows = []
    for _ in range(STEPS):
        step = batch.step(batch.suggest("expert"))
        for game in np.flatnonzero(step.round_over):
            if not step.done[game]:
                so_far[game].append(step.scores[game].copy())
                continue
            size = seated[game].sum()
            shares = (step.rewards[game] * (size - 1) + 1) / size * seated[game]
            rows += [(scores, seated[game], shares) for scores in so_far[game]]
            so_far[game] = []
        seated = step.seats >= 0
    scores, seats, wins = map(np.array, zip(*rows, strict=True))
    return scores, seats, wins


def main() -> None:
    scores, seated, shares = experts_matches()

    def log_loss(chances: np.ndarray) -> float:
        return -(shares * np.log(chances + 1e-12)).sum() / len(scores)

    def loss(fit: np.ndarray) -> float:
        return log_loss(fitted_chances(scores, seated.sum(axis=1), tuple(fit))[0])

    bounds = [(1, 20), (-2, 30), (0, 1), (5, 500), (0, 2000)]
    best = minimize(loss, [5, 1, 0.05, 50, 50], method="SLSQP", bounds=bounds, tol=1e-9)
    print(f"Log loss on {len(scores):,} rounds:")
    for estimate in ("rough", "fitted"):
        print(f"{log_loss(prospects(scores, seated, estimate)[0]):.4f}  --win-chance {estimate}")
    print(f"{best.fun:.4f}  a new fit, {tuple(best.x.round(3).tolist())}")


if __name__ == "__main__":
    main()
