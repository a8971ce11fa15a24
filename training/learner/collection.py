"""Playing the training games, and keeping the learner's decisions."""

import copy
import json
import threading
import time
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch

from spoons_env import Trajectories, actions
from training._cli.checks import checked
from training.agents.policies import Answer, NetworkPolicy, racing
from training.learner import league, rewards
from training.learner.rollout import INPUT, UNTAUGHT, Rollout
from training.learner.settings import Settings
from training.learner.tables import RESULTS, TRAINING, Tables
from training.networks import Inputs, Network, calling
from training.networks.inputs import SPOONS


@dataclass
class Order:
    """The rollout that is being collected."""

    steps: int
    taught: bool
    stall_cost: float
    collected: int = 0


class Collector:
    """It has its own copy of the network, so that an update can run beside it."""

    def __init__(self, settings: Settings, tables: Tables, network: Network) -> None:
        self._settings, self.tables = settings, tables

        def twin(temperature: float) -> NetworkPolicy:
            own = copy.deepcopy(network).eval()
            return NetworkPolicy(own, settings.network, temperature, settings.learn_race)

        self.actor = twin(1)
        self.snapshots = [
            twin(settings.temperature) for _ in range(league.snapshot_count(settings))
        ]
        self.players = dict(enumerate([self.actor, *self.snapshots])) | tables.networks
        for player in tables.networks.values():
            player.network.to(calling.device_of(network))
        self._rng = np.random.default_rng([TRAINING, settings.seed, 1])
        self.seconds = {"environment": 0.0, "inference": 0.0}
        self.forget()

    def forget(self) -> None:
        """For when the tables have been dealt again."""
        self._trajectories = Trajectories(self.tables.num_envs, keep=("phase",))
        self._matches = np.zeros(self.tables.num_envs, np.int64)
        self.order: Order | None = None

    def begin(self, order: Order, network: Network, updates: int) -> None:
        self.order, weights = order, network.state_dict()
        self.actor.take_weights(weights)
        for snapshot, interval in zip(self.snapshots, league.SNAPSHOT_UPDATES, strict=False):
            if updates % interval == 0:
                snapshot.take_weights(weights)

    def _notes(self, answer: Answer) -> dict[str, Any]:
        """What the update will need of the learner's decisions."""
        network, rows, values = self.actor.network, answer.rows, answer.values
        notes = {INPUT + name: array for name, array in answer.arrays.items()}
        if network.reads_hands:
            notes["hands"] = self.tables.hands(rows)
            device = calling.device_of(network)
            hands = torch.as_tensor(notes["hands"], device=device).float()
            seen = calling.privileged_values(network, Inputs(answer.arrays, device), hands)
            values = values if seen is None else seen.cpu().numpy()
        return notes | {"value": values, "match": self._matches[rows]}

    @torch.inference_mode()
    def _choose(self, taught: bool) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        """Everybody's actions, the rows that the learner decided, and its notes on those."""
        tables, step = self.tables, self.tables.now
        chosen, learned, notes = np.empty(tables.num_envs, np.int64), np.zeros(0, np.int64), {}
        race = np.flatnonzero(racing(step))  # at random, unless a network answers
        free = step.action_mask[race, SPOONS]
        chosen[race] = actions.spoon(0) + (free + self._rng.random(free.shape)).argmax(axis=1)
        advice = tables.batch.suggest(tables.teacher) if taught else np.full_like(chosen, UNTAUGHT)
        for number, player in self.players.items():
            if answer := player.answer(step, np.flatnonzero(tables.player == number)):
                chosen[answer.rows], logs = answer.distribution.sample(self._rng)
                if number == league.LEARNER:
                    learned, notes = answer.rows, self._notes(answer)
                    notes |= {"log_probability": logs, "taught": advice[learned]}
        return chosen, learned, notes

    def fill(self, stop: threading.Event) -> bool:
        """Play until the order is met, or return False on being told to stop."""
        tables, order = self.tables, self.order
        assert order is not None
        while order.collected < order.steps or len(self._trajectories) < 2:
            if stop.is_set():
                return False
            started, step = time.perf_counter(), tables.now
            chosen, rows, notes = self._choose(order.taught)
            decided = time.perf_counter()
            ended = tables.play(chosen)
            if order.stall_cost:
                stalling = rewards.stalls(step, rows, chosen[rows], tables.rules)
                tables.paid[rows, step.seat[rows]] -= order.stall_cost * stalling
            self._trajectories.add(
                step, chosen, tables.now, rows, rewards=tables.paid, done=ended, **notes
            )
            self._matches += tables.now.done
            order.collected += len(rows)
            self.seconds["inference"] += decided - started
            self.seconds["environment"] += time.perf_counter() - decided
        return True

    def take(self) -> tuple[Rollout, int, dict[str, float]]:
        """The rollout, the steps that it took, and how its matches went."""
        assert self.order is not None
        steps, results = self.order.collected, self.tables.results.tolist()
        self.order, self.tables.results[:] = None, 0
        rollout = Rollout(self._trajectories.take(), self._settings)
        return rollout, steps, dict(zip(RESULTS, results, strict=True))

    def state(self) -> dict[str, np.ndarray]:
        """With the actor's weights, all that it takes to go on as if there had been no break."""
        plain = {"rng": self._rng.bit_generator.state, "order": self.order and asdict(self.order)}
        blobs = {
            "games": self.tables.batch.save(),
            "decisions": self._trajectories.save(),
            "plain": json.dumps(plain).encode(),
        }
        state: dict[str, Any] = {
            name: np.frombuffer(blob, np.uint8).copy() for name, blob in blobs.items()
        }
        for number, player in self.players.items():  # most slots are other players' seats
            used = np.flatnonzero(player.states.view(np.int32).any(axis=1))
            state |= {f"memory{number}": player.states[used], f"slots{number}": used}
        return state | {"matches": self._matches, "results": self.tables.results}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        plain = json.loads(state["plain"].tobytes())
        self._rng.bit_generator.state = plain["rng"]
        self.order = checked("The order", plain["order"], Order | None)
        self._trajectories.restore(state["decisions"].tobytes())
        self._matches[:], self.tables.results[:] = state["matches"], state["results"]
        for number, player in self.players.items():
            memory, size = state[f"memory{number}"], player.states.shape[1]
            player.states = np.zeros((self.tables.now.seats.size, size), np.float32)
            slots = state.get(f"slots{number}", np.arange(len(memory)))
            player.states[slots] = memory.reshape(len(memory), size)
        self.tables.show(self.tables.batch.restore(state["games"].tobytes()))
