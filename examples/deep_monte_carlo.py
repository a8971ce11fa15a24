"""Deep Monte Carlo, as in DouZero (Zha et al., arXiv 2106.06135).

One network scores each legal move, and is fitted to the points that the round went on to pay.
Nothing is bootstrapped, and there is no teacher. It plays every seat, or one seat of a task.

    python examples/deep_monte_carlo.py --minutes 10 --out dmc.safetensors
    PYTHONPATH=examples python -m training.evaluate deep_monte_carlo:DMC@path=dmc.safetensors
"""

import argparse
import time
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from spoons_env import Batch, Trajectories, actions, bots, features, files
from training.evaluation import evaluate

GAMES, STEPS_BETWEEN_FITS, MINIBATCH = 512, 16, 512
LEARNING_RATE, EXPLORATION = 1e-3, 0.1  # both fall to 0
POSITION = sum(feature.indices.size for feature in features.POSITION.values())
MOVE = sum(feature.indices.size for feature in features.MOVE.values())
# The features tell no spoon or call from another, so each of those has an output of its own.
OUTPUT = (np.arange(actions.NUM_ACTIONS) - actions.spoon(0) + 1).clip(0)


class DMC(nn.Module):
    """Q(position, move). It is also a policy, which takes the best move."""

    thread_safe = True

    def __init__(self, path: str | None = None):
        super().__init__()
        self.position = nn.Sequential(nn.Linear(POSITION, 64), nn.ReLU(), nn.Linear(64, 64))
        self.move, outputs = nn.Linear(MOVE, 64), OUTPUT[-1] + 1
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, outputs))
        if path is not None:
            self.load_state_dict(safetensors.torch.load(files.read_tensor_file(path)))

    def forward(self, positions, moves, owners=slice(None)):
        """`owners` says which position each move is made in."""
        context = self.position(torch.from_numpy(positions))[owners]
        return self.head(context + self.move(torch.from_numpy(moves)))

    @torch.no_grad()
    def rate(self, choices):
        """The features, and by row and action, its Q and which of the listed moves it makes."""
        legal = choices.action_mask == 1
        found = features.describe(choices.observation, choices.action_mask)
        owners = np.arange(len(legal)).repeat(found.move_counts)
        first_moves = found.move_counts.cumsum() - found.move_counts
        move, q = np.zeros(legal.shape, int), np.full(legal.shape, -np.inf, np.float32)
        move[legal] = made = first_moves.repeat(found.action_counts) + found.move_of
        q[legal] = self(found.positions, found.moves, owners).numpy()[made, OUTPUT[found.actions]]
        return found, q, move

    def probabilities(self, choices):
        q = self.rate(choices)[1]
        return q == q.max(axis=1, keepdims=True)


def train(seed, share_done, **game):
    """Yields the agent and its steps after each fit, until `share_done(steps)` reaches 1."""
    torch.manual_seed(seed)
    rng, agent = np.random.default_rng(seed), DMC()
    optimizer = torch.optim.Adam(agent.parameters(), fused=True)
    batch, rows, steps = Batch(GAMES, seed, **game | {"reward": "points"}), np.arange(GAMES), 0
    trajectories, step = Trajectories(GAMES, keep=()), batch.reset()
    while (left := 1 - share_done(steps) if steps else 1) > 0:
        # Play, epsilon-greedily. Each round is an episode.
        for _ in range(STEPS_BETWEEN_FITS):
            found, q, move = agent.rate(step)
            exploring = rng.random((GAMES, 1)) < EXPLORATION * left
            candidates = np.where(exploring, q > -np.inf, q == q.max(axis=1, keepdims=True))
            chosen = (candidates + rng.random(q.shape, np.float32) / 2).argmax(axis=1)
            after = batch.step(chosen)
            made = {"position": found.positions, "move": found.moves[move[rows, chosen]]}
            trajectories.add(step, chosen, after, done=after.round_over, **made)
            step, steps = after, steps + GAMES

        # Fit Q to the returns of the rounds that have ended.
        played = trajectories.take(whole_episodes=True)
        returns, order = torch.from_numpy(played.returns()), rng.permutation(len(played))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        for part in order[: len(order) // MINIBATCH * MINIBATCH].reshape(-1, MINIBATCH):
            some = played[part]
            q = agent(some.position, some.move)[np.arange(MINIBATCH), OUTPUT[some.action]]
            optimizer.zero_grad()
            nn.functional.mse_loss(q, returns[part]).backward()
            optimizer.step()
        yield agent, steps


def main():
    parser = argparse.ArgumentParser(description="Self-play Deep Monte Carlo, on one core.")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="by default seedN.safetensors")
    parser.add_argument("--matches", type=int, default=4000, help="in each evaluation")
    options = parser.parse_args()
    out = options.out or Path(f"seed{options.seed}.safetensors")
    if not (0 < options.minutes < 1e6 and options.matches > 0 and 0 <= options.seed < 2**63):
        parser.error("--minutes and --matches must be above 0, and --seed at least 0.")
    if out.exists() or not out.parent.is_dir():
        parser.error(f"--out must be a new file in a folder that exists, which {out} is not.")

    torch.set_num_threads(1)
    bots.make("baseline").probabilities(Batch(1).reset())  # compiles before the clock starts
    started, seconds = time.monotonic(), 60 * options.minutes
    # Untrained players seldom go out, so their rounds are cut short.
    fits = train(options.seed, lambda _: (time.monotonic() - started) / seconds, max_turns=200)
    *_, (agent, steps) = fits
    weights = safetensors.torch.save(agent.state_dict(), {"format_version": "1"})
    files.write_whole(out, files.with_checksum(weights))
    print(f"Saved, at step {steps:,}. Its name as an agent is {Path(__file__).stem}:DMC@path={out}")
    for bot in ("greedy", "expert"):
        result = evaluate(agent, against=bot, matches=options.matches, seed=options.seed)
        low, high = result.win_rate_ci
        print(
            f"{bot}: {result.win_rate:.1%} ({low:.1%} to {high:.1%}) of {result.matches:,} matches"
        )


if __name__ == "__main__":
    main()
