"""`python -m tools.profile_training`: training's speed on a device, and where its time goes."""

import tempfile
from dataclasses import dataclass
from typing import Any

import torch

import training
from training._cli import command


@dataclass(frozen=True)
class Profile:
    """Time short runs at several sizes of batch, try bf16 and compiling, and profile."""

    device: str = "cuda"
    network: str = "mlp@width=256"
    games: tuple[int, ...] = (4096, 16_384, 65_536)
    """A rollout has 8 decisions for each game, in 4 minibatches."""
    updates: int = 12


def _rate(options: Profile, games: int, updates: int, **more: Any) -> float:
    rows: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as folder:
        training.train(
            out=folder,
            callback=rows.append,
            network=options.network,
            device=options.device,
            teacher=None,
            progress=False,
            num_envs=games,
            rollout=8 * games,
            minibatch=2 * games,
            steps=8 * games * (updates + 2),
            **more,
        )
    first, last = rows[1], rows[-1]  # the first updates also compile
    return float((last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"]))


def main(options: Profile) -> None:
    rates = {games: _rate(options, games, max(options.updates, 2)) for games in options.games}
    for games, rate in rates.items():
        print(f"{games:,} games: {rate:,.0f} steps a second")
    best = max(rates, key=rates.__getitem__)
    for flags in (["bf16"], ["compile"], ["bf16", "compile"]):
        rate = _rate(options, best, max(options.updates, 2), **dict.fromkeys(flags, True))
        print(f"{best:,} games, with {' and '.join(flags)}: {rate:,.0f} steps a second")
    every_thread = torch.profiler._ExperimentalConfig(profile_all_threads=True)
    with torch.profiler.profile(experimental_config=every_thread) as profile:
        _rate(options, best, 2)
    order = "self_cpu_time_total" if options.device == "cpu" else "self_device_time_total"
    print(profile.key_averages().table(sort_by=order, row_limit=25))


if __name__ == "__main__":
    command(Profile, main, "profile_training")
