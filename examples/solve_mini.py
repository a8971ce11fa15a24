"""OpenSpiel's CFR+ and our PPO by self-play, on a game where the answer is known.

python examples/solve_mini.py --out mini
"""

import argparse
import time
from pathlib import Path

import pyspiel
from matplotlib.figure import Figure

import training
from spoons_env.openspiel import MINI_RULES, solve


def by_cfr(iterations, turns):
    """Yields the seconds of work so far, and the policy, after 1, 2, 4... iterations."""
    game = pyspiel.load_game("python_spoons_mini", {"max_turns": turns})
    solver, seconds = pyspiel.CFRPlusSolver(game), 0.0
    for iteration in range(1, iterations + 1):
        started = time.process_time()
        solver.evaluate_and_update_policy()
        seconds += time.process_time() - started
        if iteration.bit_count() == 1 or iteration == iterations:
            yield seconds, solver.average_policy()


def by_ppo(steps, turns, folder):
    """The same for checkpoints. An equilibrium is mixed, so the policy is not sharpened."""
    log = []
    training.train(
        network="mlp",
        opponents="self",
        rules=vars(MINI_RULES) | {"max_turns": turns},
        reward="win",
        learn_race=True,
        temperature=1,
        steps=steps,
        keep_steps=max(steps // 8, 1),
        threads=1,
        out=folder,
        callback=log.append,
    )
    for mark in sorted(int(path.name.split("-")[1]) for path in folder.glob("steps-*")):
        seconds = next(row["seconds"] for row in log if row["steps"] >= mark)
        yield seconds, training.load(folder / f"steps-{mark}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--iterations", type=int, default=16, help="of CFR+")
    parser.add_argument("--steps", type=int, default=2_000_000, help="of PPO")
    turns = range(1, MINI_RULES.max_turns + 1)
    parser.add_argument("--turns", type=int, default=turns[-1], choices=turns, help="of the game")
    options = parser.parse_args()
    if options.out.exists() or min(options.iterations, options.steps) < 1:
        parser.error("--out must be a new folder, and --iterations and --steps above 0.")

    axes = Figure((6, 3.6), layout="constrained").subplots()
    methods = {
        "PPO by self-play": by_ppo(options.steps, options.turns, options.out),
        "CFR+": by_cfr(options.iterations, options.turns),
    }
    for name, policies in methods.items():
        points = []
        for seconds, policy in policies:
            points.append((seconds, solve(policy, options.turns).nash_conv))
            print(f"{name}: NashConv {points[-1][1]:.4f} after {seconds:.0f} seconds", flush=True)
        axes.loglog(*zip(*points, strict=True), ".-", label=name)
    for bot, style in (("random", ":"), ("expert", "--")):
        axes.axhline(solve(bot, options.turns).nash_conv, color="grey", ls=style, label=bot)
    axes.set(xlabel="seconds of one core", ylabel="exact NashConv")
    axes.legend(frameon=False)
    axes.figure.savefig(options.out / "nash_conv.png", dpi=120)


if __name__ == "__main__":
    main()
