"""Playing sets of matches beside the networks, on a GPU."""

import numpy as np
import torch

from spoons_env import Batch
from spoons_env.actions import PASS
from training._common.progress import Progress
from training.agents import fit
from training.agents.players import Players
from training.agents.policies import NetworkPolicy, likeliest
from training.evaluation.matches import (
    Outcome,
    Sets,
    by_position,
    joined,
    seated_lineups,
    shares_of_the_win,
)
from training.networks import calling

_SHARD_MATCHES = 32_768


def can_play(sets: Sets) -> bool:
    """Whether there is a network to gain by it, and nothing that needs the CPU."""
    networks = [each for each in sets.players if isinstance(each, NetworkPolicy)]
    others = [each for each in sets.players if each not in networks]
    needs_moves = sets.recorded or sets.graded or sets.detailed
    needs_cpu = needs_moves or any(calling.prepares(type(each.network)) for each in networks)
    return bool(networks and not needs_cpu and fit.are_rule_bots(others))


def _play_shard(sets: Sets, device: torch.device) -> Outcome:
    size, lineups = sets.rules.num_players, seated_lineups(sets)
    networks = {
        number: NetworkPolicy(each.network, each.name, each.temperature, not each.random_spoons)
        for number, each in enumerate(sets.players)
        if isinstance(each, NetworkPolicy)
    }
    batch = Batch(
        len(lineups),
        np.repeat(sets.roots, size),
        [[None if n in networks else sets.players[n] for n in row] for row in lineups.tolist()],
        max(each.history for each in networks.values()),
        device=device,
        restart=False,
        random_spoons=np.isin(lineups, [n for n in networks if networks[n].random_spoons]),
        rules=sets.rules,
    )
    players, step = Players(networks, torch.as_tensor(lineups, device=device)), batch.reset()
    generator = torch.Generator(device).manual_seed(int(sets.roots[0]))
    results = step.rewards, step.round_points, step.races_lost, step.rounds, step.blocked
    totals, chosen = [torch.zeros_like(each) for each in results], torch.full_like(step.seat, PASS)
    while not step.done.all():
        noise = torch.rand(len(chosen), generator=generator, device=device)
        for played in players.choose(step, noise):
            chosen[played.rows] = played.actions
            if sets.mode == "greedy":
                best = likeliest(played.answer.distribution.probabilities())
                chosen[played.rows] = best.multinomial(1, generator=generator).squeeze(1)
        batch.step(chosen, out=step)
        for total, result in zip(totals, results, strict=True):
            total += result
    rewards, points, races, rounds, blocked = (each.cpu().numpy() for each in totals)
    by_seat = (by_position(each) for each in (shares_of_the_win(rewards), points, races))
    return Outcome(
        *by_seat, rounds.reshape(-1, size), blocked.reshape(-1, size), np.array([]), np.array([0])
    )  # type: ignore[call-arg]


def play(sets: Sets, progress: Progress, device: torch.device) -> Outcome:
    shards = sets.shards(_SHARD_MATCHES)
    networks = [each.network for each in sets.players if isinstance(each, NetworkPolicy)]
    homes = [*map(calling.device_of, networks)]
    try:
        for network in networks:
            network.to(device)
        return joined((_play_shard(shard, device) for shard in shards), sets, progress)
    finally:
        for network, home in zip(networks, homes, strict=True):
            network.to(home)
