"""How the population's members differ: their strength, their cross-table, and their agreement."""

import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from spoons_env import Batch, Phase, Rules, actions, bots
from training._common.progress import unseen
from training.evaluation import evaluate, plots, ratings, report
from training.evaluation.entrants import enter

PICTURE = Path(__file__).parents[1] / "docs/population.png"
NAMES = ["expert", *bots.POOLS["regulars"], *bots.POOLS["strangers"]]
SEED, MATCHES, CROSS_TABLE_MATCHES = 2026, 10_000, 400_000


def agreement(games: int = 2048, steps: int = 300) -> dict[str, np.ndarray]:
    """By pair, the share of real choices in which two take the same action."""
    batch, players = Batch(games, SEED), [bots.make(name) for name in NAMES]
    step, choices, phases = batch.reset(), [], []
    for number in range(steps):
        if number % 10 == 9:
            choices.append([batch.suggest(player) for player in players])
            phases.append(step.phase)
        step = batch.step(batch.suggest("regulars"))
    chosen, racing = np.hstack(choices), np.hstack(phases) == list(Phase).index(Phase.SPOONS)
    alike = chosen[:, None] == chosen
    return {
        "cards": alike[..., ~racing].mean(2),
        "race": alike[..., racing].mean(2),
        "all": alike.mean(2),
    }


def cost(pool: str) -> float:
    """The time for a round at a table of the pool, over that at a table of experts."""

    def seconds(name: str) -> float:
        batch, started = Batch(4096, SEED, [name] * 4, restart=False), time.process_time()
        batch.reset()
        return (time.process_time() - started) / batch.step(
            np.full(4096, actions.PASS)
        ).rounds.sum()

    return float(np.median([seconds(pool) / seconds("expert") for _ in range(9)]))


def cross_table() -> np.ndarray:
    options = {"matches": CROSS_TABLE_MATCHES, "seed": SEED, "mode": "sampled"}
    field = enter(NAMES)
    stages = ratings.play_stages(field, len(field), [Rules()], unseen, **options)
    found = ratings.standings(field, len(field), stages, "expert", SEED)
    order = [[row["agent"] for row in found["results"]].index(name) for name in NAMES]
    return np.array(found["cross_table"], float)[np.ix_(order, order)]


def draw(tables: dict[str, np.ndarray]) -> None:
    figure = Figure((16, 5.7), layout="constrained")
    for axes, (title, table) in zip(
        figure.subplots(1, 3, sharey=True), tables.items(), strict=True
    ):
        image = axes.imshow(100 * table, cmap="RdBu" if "wins" in title else "viridis")
        axes.set_xticks(range(len(NAMES)), [str(number) for number in range(len(NAMES))], size=7)
        axes.set_yticks(range(len(NAMES)), [f"{n} {i}" for i, n in enumerate(NAMES)], size=9)
        axes.set_title(title)
        figure.colorbar(image, location="bottom", shrink=0.7)
    plots.save(figure, PICTURE)


def main() -> None:
    print({pool: f"{cost(pool):.2f} times the cost of expert" for pool in bots.POOLS})
    alike = agreement()
    for name, row in zip(NAMES, alike["all"] * (1 - np.eye(len(NAMES))), strict=True):
        result = evaluate(name, matches=MATCHES, seed=SEED)
        print(name, report.cell(vars(result), "win_rate:.1%"), f"{row.max():.0%}")
    for kind, table in alike.items():
        pairs = table[1:, 1:][np.triu_indices(len(NAMES) - 1, 1)]
        print(f"Alike in {kind}: mean {pairs.mean():.0%}, {pairs.min():.0%} to {pairs.max():.0%}")
    draw(
        {
            "The row's share of the pair's wins, %": cross_table(),
            "Same choice in card play, %": alike["cards"],
            "Same spoon in the race, %": alike["race"],
        }
    )


if __name__ == "__main__":
    main()
