"""All that a run needs to go on as if there had been no break, as tensors by name."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from training._common.messages import warn
from training.agents import checkpoints
from training.agents.network_spec import NetworkSpec
from training.learner.log import Log
from training.learner.loop import LEARNER, PPO
from training.learner.rollout import Rollout, Store
from training.networks import calling

State = Mapping[str, Tensor]
_STORES = ("choices", "targets", "steps")
_HEADER_BYTES, _HEADER_BYTES_A_TENSOR = 2**16, 256  # at most, with the network's answers


def _flat(parts: Mapping[str, State]) -> dict[str, Tensor]:
    return {f"{part}/{name}": each for part, named in parts.items() for name, each in named.items()}


def part_of(state: State, part: str) -> dict[str, Tensor]:
    """The tensors whose names begin with `part/`, under the rest of their names."""
    names = [name for name in sorted(state) if name.startswith(f"{part}/")]
    return {name.removeprefix(f"{part}/"): state[name] for name in names}


def _tables_name(rank: int) -> str:
    return f"tables{rank or ''}"


def _tables(ppo: PPO) -> dict[str, Tensor]:
    """One process's games, the networks' memories of them, and the decisions carried over."""
    env, rollout = ppo.env, ppo.rollout
    state = _flat({name: getattr(rollout, name).flat() for name in _STORES})
    state["games"] = torch.frombuffer(bytearray(env.batch.save()), dtype=torch.uint8)
    for number, policy in ppo.players.policies.items():  # most slots are other players' seats
        slots = (policy.states.any(1).cpu() | policy.notes.any(1)).nonzero().squeeze(1)
        memory = torch.cat([policy.states.cpu()[slots], policy.notes[slots]], 1)
        state |= {f"memory{number}": memory, f"slots{number}": slots}
    return {name: each.cpu() for name, each in (state | {"results": env.results}).items()}


def state_of(ppo: PPO) -> dict[str, Tensor]:
    log, policies = ppo.log, ppo.players.policies
    weights = dict(ppo.network.named_parameters())
    parts: dict[str, State] = {
        "network": ppo.network.state_dict(),
        "optimizer": ppo.optimizer.state(),
        "trainable": {name: torch.tensor(each.requires_grad) for name, each in weights.items()},
        "log": {f"{i:03}/{name}": torch.as_tensor(log[name]) for i, name in enumerate(log.columns)},
    }
    for number in ppo.snapshots:
        parts[f"snapshot{number - 1}"] = policies[number].network.state_dict()
    for rank, tables in enumerate(ppo.team.gather(_tables(ppo))):
        parts[_tables_name(rank)] = tables
    return _flat(parts)


def _size(tensors: Iterable[Tensor]) -> int:
    """At most how large a file of them is."""
    return _HEADER_BYTES + sum(each.nbytes + _HEADER_BYTES_A_TENSOR for each in tensors)


def fits_in_a_file(state: State) -> bool:
    return _size(state.values()) <= checkpoints.MAX_TENSOR_BYTES


def without_games(state: State) -> dict[str, Tensor]:
    return {name: each for name, each in state.items() if not name.startswith(_tables_name(0))}


@torch.no_grad()
def _bytes_a_decision(ppo: PPO) -> int:
    policy, rows = ppo.players.policies[LEARNER].fork(), torch.arange(len(ppo.env.lineups))[:2]
    policy.make_room(len(rows))
    seen = calling.visible(policy.network, ppo.env.now, rows)
    stored = Store(torch.device("cpu"))
    stored.append(vars(policy.prepare(seen, rows, torch.ones_like(rows, dtype=torch.bool))))
    return sum(each.nbytes for each in stored.flat().values()) // len(rows)


def size_to_come(ppo: PPO) -> int:
    """About how many bytes a new run's state will take, once the run is under way."""
    moments = 2 * _size(each for each in ppo.network.parameters() if each.requires_grad)
    seats = {number: int((ppo.env.lineups == number).sum()) for number in ppo.players.policies}
    filling = seats[LEARNER] * _bytes_a_decision(ppo)  # each seat carries one decision over
    for number, policy in ppo.players.policies.items():
        floats = policy.network.state_size + policy.network.notes_size
        filling += seats[number] * floats * torch.float32.itemsize
    return _size(state_of(ppo).values()) + moments + filling * ppo.team.size


def log_in(state: State) -> Log:
    columns = {name.partition("/")[2]: column for name, column in part_of(state, "log").items()}
    needed = Log().columns.keys()
    is_whole = (
        columns.keys() >= needed
        and {column.shape for column in columns.values()} == {(columns["steps"].numel(),)}
        and all((columns[name].isfinite() & (columns[name] >= 0)).all() for name in needed)
    )
    if not is_whole:
        raise ValueError("Its log is not whole.")
    return Log({name: column.double().tolist() for name, column in columns.items()})


def _restore_tables(ppo: PPO, state: State) -> None:
    env, rollout = ppo.env, ppo.rollout
    env.arrive_at(env.batch.restore(state["games"].numpy().tobytes()))
    env.results[:] = state["results"]
    for number, policy in ppo.players.policies.items():
        if policy.remembers and (memory := state.get(f"memory{number}")) is not None:
            slots = state.get(f"slots{number}", torch.arange(len(memory)))
            states, notes = memory.split([policy.states.shape[1], policy.notes.shape[1]], 1)
            policy.make_room(env.now.seats.numel())
            policy.states[slots], policy.notes[slots] = states.to(policy.states.device), notes
    for name in _STORES:  # format 2 kept its decisions in another form, and they are left out
        getattr(rollout, name).replace(part_of(state, name))


def restore(ppo: PPO, spec: NetworkSpec, state: State, path: Path) -> None:
    """Restore all but the network, which the learner must have been made with."""
    try:
        ppo.log = log_in(state)
        ppo.optimizer.restore(part_of(state, "optimizer"))
    except ValueError as error:
        raise ValueError(
            f"{path} is damaged. {error} Start a new run from {path.parent} with --init."
        ) from None
    trainable = part_of(state, "trainable")  # which `after_update` or a callback may have changed
    for name, each in ppo.network.named_parameters():
        if name in trainable:
            each.requires_grad_(bool(trainable[name].all()))
    for number in ppo.snapshots:
        weights = part_of(state, f"snapshot{number - 1}")
        checked = checkpoints.checked_network(spec, weights, path)
        ppo.players.policies[number].network.load_state_dict(checked.state_dict())
    try:
        return _restore_tables(ppo, part_of(state, _tables_name(ppo.team.rank)))
    except (ValueError, LookupError, TypeError, RuntimeError):
        if part_of(state, _tables_name(0)):  # format 1 kept no games
            warn(f"The games in {path} do not fit this run, so new ones are dealt.")
    ppo.rollout = Rollout(ppo.settings, ppo.team.device)
    seeds = np.random.SeedSequence([ppo.settings.seed, ppo.steps, ppo.team.rank])
    ppo.env.arrive_at(ppo.env.batch.reset(int(seeds.generate_state(1)[0])))
