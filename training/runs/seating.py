"""Seating a network and a run's cast at the training tables."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from spoons_env import Batch, bots
from spoons_env.bots import Policy
from training.agents import fit
from training.agents.players import Players
from training.agents.policies import CompiledPolicy, NetworkPolicy
from training.agents.spec import BotSpec
from training.learner.env import Identities, TrainEnv
from training.learner.loop import LEARNER, PPO, TRAINING
from training.learner.team import Team
from training.networks import Network, calling
from training.networks.devices import steps_games
from training.runs import lineups
from training.runs.cast import Cast
from training.runs.settings import Settings


def _own_policies(settings: Settings, network: Network) -> dict[int, NetworkPolicy]:
    """The learner, which explores at a temperature of 1, and its snapshots."""
    name, picks_spoons = settings.network.name, settings.picks_spoons
    policies = {LEARNER: NetworkPolicy(network, name, 1, picks_spoons)}
    for number in lineups.snapshots(settings):
        # Built anew, because a copy may keep ties to the weights that it was copied from.
        snapshot = settings.network.build().eval()
        snapshot.load_state_dict(network.state_dict())
        policies[number] = NetworkPolicy(snapshot, name, settings.temperature, picks_spoons)
    return policies


def _identities(settings: Settings, cast: Cast, batch: Batch, tables: Tensor) -> Identities:
    """Number the opponents by name, so that every process of a run numbers them alike."""
    members = fit.members(each for each in cast.opponents if each is not None)
    names = dict.fromkeys(map(bots.policy_name, members))
    numbers = {name: number for number, name in enumerate(names, LEARNER + 1)}
    by_player = [LEARNER] * lineups.first_opponent(settings)
    by_player += [numbers.get(bots.policy_name(each), LEARNER) for each in cast.opponents]
    seated = [numbers[name] for name in batch.policy_names]
    return Identities(tables.new_tensor(by_player)[tables], tables.new_tensor(seated))


def _train_env(
    settings: Settings,
    cast: Cast,
    networks: Mapping[int, NetworkPolicy],
    seated: Mapping[int, Policy],
    team: Team,
    threads: int,
) -> TrainEnv:
    """The batch plays the `seated` players itself, and leaves the networks' choices as rows."""
    keys = [TRAINING, settings.seed, team.rank] if team.rank else [TRAINING, settings.seed]
    rng, games = np.random.default_rng(keys), team.share(settings.num_envs)
    tables = lineups.lineups(settings, games, rng)
    seed = int(rng.integers(2**63))
    polite = settings.largest_table
    plain = replace(polite, etiquette=False)
    rules = [polite if draw < settings.etiquette_share else plain for draw in rng.random(games)]

    teacher = cast.teacher
    teachers = fit.members([teacher]) if teacher else []
    needs_cpu = any(calling.prepares(type(each.network)) for each in networks.values())
    needs_cpu |= not fit.are_rule_bots([*seated.values(), *teachers])
    device = torch.device("cpu") if needs_cpu or not steps_games(team.device) else team.device
    teacher_is_a_bot = isinstance(settings.teacher, BotSpec) and fit.are_rule_bots(teachers)
    batch = Batch(
        games,
        seed,
        [[seated.get(player) for player in table] for table in tables.tolist()],
        max(getattr(each, "history", 0) or 0 for each in [*networks.values(), *teachers]),
        device=device,
        reward=settings.reward,
        num_threads=threads,
        records=bool(teacher) and not teacher_is_a_bot,  # a teacher may have a memory
        random_spoons=np.isin(tables, [n for n, each in networks.items() if each.random_spoons]),
        rules=rules,
        num_players=settings.players,
    )
    on_device = torch.as_tensor(tables, device=device)
    measured = (on_device[:, 1:] >= lineups.first_opponent(settings)).all(1)
    identities = _identities(settings, cast, batch, on_device)
    return TrainEnv(batch, on_device, measured, teacher, plain, settings.reward, identities)


def new_learner(
    settings: Settings, cast: Cast, network: Network, team: Team, threads: int = 1
) -> PPO:
    networks, seated = _own_policies(settings, network), {}
    for number, opponent in enumerate(cast.opponents, lineups.first_opponent(settings)):
        if isinstance(opponent, CompiledPolicy):
            opponent = opponent.in_torch()
        if isinstance(opponent, NetworkPolicy):
            networks[number] = opponent
        elif opponent is not None:
            seated[number] = opponent
    for number, policy in networks.items():
        policy.network.to(team.device)
        networks[number] = policy.fork()  # whose memory is on that device too
    env = _train_env(settings, cast, networks, seated, team, threads)
    # Our own shortcut was tried on the learner's network alone. The flag --bf16 is for all.
    rounded = [LEARNER, *lineups.snapshots(settings)] if settings.muon_in_bf16 else networks
    players = Players(networks, env.lineups, rounded if settings.bf16 else (), threads)
    return PPO(settings.for_the_learner(threads), env, players, lineups.snapshots(settings), team)
