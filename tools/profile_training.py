"""`python -m tools.profile_training`: training's speed on a device, and where its time goes."""

import tempfile
from dataclasses import dataclass
from typing import Any

import torch

import training
from training._cli import command


@dataclass(frozen=True)
class Profile:
    """Time short runs at several sizes of batch, and profile the fastest."""

    device: str = "cuda"
    network: str = "moves"
    games: tuple[int, ...] = (4096, 16_384, 65_536)
    """A rollout has 8 decisions for each game, in 4 minibatches."""
    updates: int = 12


def _rate(options: Profile, games: int, updates: int) -> float:
    rows: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as folder:
        training.train(
            out=folder,
            callback=rows.append,
            network=options.network,
            device=options.device,
            imitation=0,
            num_envs=games,
            rollout=8 * games,
            minibatch=2 * games,
            steps=8 * games * (updates + 1),
        )
    first, last = rows[0], rows[-1]  # the first update also loads the compiled code
    return float((last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"]))


def main(options: Profile) -> None:
    rates = {games: _rate(options, games, max(options.updates, 2)) for games in options.games}
    for games, rate in rates.items():
        print(f"{games:,} games: {rate:,.0f} steps a second")
    every_thread = torch.profiler._ExperimentalConfig(profile_all_threads=True)
    with torch.profiler.profile(experimental_config=every_thread) as profile:
        _rate(options, max(rates, key=rates.__getitem__), 2)
    order = "self_cpu_time_total" if options.device == "cpu" else "self_device_time_total"
    print(profile.key_averages().table(sort_by=order, row_limit=25))


if __name__ == "__main__":
    command(Profile, main, "profile_training")
