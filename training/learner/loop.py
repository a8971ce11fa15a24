"""Masked PPO for turn-based games: play a rollout, update on it, and again."""

import functools
import math
import time
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from training._common.machine import on_threads, torch_threads
from training.agents.players import Played, Players
from training.learner.env import TrainEnv
from training.learner.log import RESULTS, Log
from training.learner.loss import losses_of
from training.learner.optimizer import Optimizer
from training.learner.rollout import NONE, Cut, Rollout
from training.learner.settings import LearnerSettings
from training.learner.team import Team
from training.networks import Inputs, calling
from training.networks.devices import seed_torch

TRAINING = 1  # keeps these seeds apart from the evaluator's
MAX_GRADIENT_NORM = 0.5
LEARNER = 0
"""The learner's number among the players."""


class PPO:
    """Torch is seeded afresh for each step and each update, so there is no random state to save.

    `snapshots` says of each past copy of the learner after how many updates it is renewed.
    """

    def __init__(
        self,
        settings: LearnerSettings,
        env: TrainEnv,
        players: Players,
        snapshots: Mapping[int, int],
        team: Team,
    ) -> None:
        self.settings, self.env, self.team = settings, env, team
        self.players, self.snapshots = players, snapshots
        self.network = players.policies[LEARNER].network
        self.optimizer = Optimizer(self.network, settings.optimizer, bf16=settings.muon_in_bf16)
        self.rollout = Rollout(settings, team.device)
        self.log = Log()
        self.shortcuts: tuple[str, ...] = ()
        """Those of `runs/arithmetic.py` that its network was found to allow."""
        self.seconds = {"play": 0.0, "update": 0.0}

    @property
    def steps(self) -> int:
        return int(self.log.last("steps"))

    @property
    def progress(self) -> float:
        steps, minutes = self.settings.steps or math.inf, self.settings.minutes or math.inf
        return min(max(self.steps / steps, self.log.last("seconds") / 60 / minutes), 1)

    def _seed(self, *keys: int) -> None:
        own = TRAINING, self.settings.seed, self.team.rank, len(self.log)
        seed_torch(self.team.device, *own, *keys)

    def schedules(self) -> dict[str, float]:
        """The learning rate, the cost of stalling, and the weight of each loss."""
        settings, progress = self.settings, self.progress
        imitation = settings.imitation
        # Steeply at first, then with a long tail that steadies what the rewards change. It never
        # rises, so a run that is extended does not go back to its teacher.
        share = settings.imitation_share
        fading = (1 - progress / share) ** 4 if progress < share else 0

        def between(first: float, final: float) -> float:
            return first + progress * (final - first)

        return {
            "learning_rate": between(settings.learning_rate, settings.final_learning_rate),
            "stall_cost": settings.stall_cost * (progress >= 1 - settings.stall_share),
            "value": settings.value_weight,
            "privileged_value": settings.value_weight,
            "entropy": between(settings.entropy, settings.final_entropy),
            "race_entropy": settings.race_entropy,
            "imitation": min(imitation * fading, self.log.last("imitation", imitation)),
            # Throughout, because by rewards alone a short run settles on the commonest call.
            "call_imitation": imitation * settings.etiquette,
        }

    def _keep_inputs(self, player: int, choices: Inputs) -> None:
        if player == LEARNER:
            self.rollout.choices.append(vars(choices))

    def _keep_targets(self, played: Played, teacher_actions: Tensor) -> None:
        """Store what the update will need of the learner's decisions."""
        step, rows, values = self.env.now, played.rows, played.values
        targets = {"actions": played.actions, "log_probabilities": played.log_probabilities}
        targets |= {"teacher_actions": teacher_actions[rows], "phases": step.phase[rows]}
        if self.network.state_size:
            targets |= {"slots": step.slot[rows], "first": step.first[rows]}
        if self.network.reads_hands:
            hands = targets["hands"] = self.env.hands(rows).to(self.team.device)
            targets["opponents"] = self.env.opponents(rows)
            parts = hands.float().split([len(each.action_mask) for each in played.choices])
            critic = functools.partial(calling.privileged_values, self.network)
            privileged = [each for each in map(critic, played.choices, parts) if each is not None]
            values = torch.cat(privileged) if privileged else values
        self.rollout.targets.append(targets | {"values": values})

    def play_step(self, now: Mapping[str, float]) -> None:
        env, rollout = self.env, self.rollout
        seat = env.now.seat.clone()
        self._seed(rollout.steps.count("seat"))
        chosen, decision, teacher_actions = (torch.full_like(seat, NONE) for _ in range(3))
        if env.teacher and (now["imitation"] or now["call_imitation"]):
            teacher_actions = env.batch.suggest(env.teacher)
        noise = torch.rand(len(seat), device=env.device)
        for played in self.players.choose(env.now, noise, self._keep_inputs):
            chosen[played.rows] = played.actions.to(env.device)
            if played.player == LEARNER:
                count = len(played.rows)
                decision[played.rows] = len(rollout) + torch.arange(count, device=env.device)
                self._keep_targets(played, teacher_actions)
        rewards, ended = env.step(chosen, now["stall_cost"])
        step = {"seat": seat, "decision": decision, "rewards": rewards, "ended": ended}
        rollout.steps.append({name: each[None] for name, each in step.items()})

    @torch.no_grad()
    def collect(self, now: Mapping[str, float]) -> int:
        """Play until there is enough to learn from. Returns how many decisions were made."""
        self.network.eval()
        for number, interval in self.snapshots.items():
            if len(self.log) % interval == 0:
                self.players.policies[number].network.load_state_dict(self.network.state_dict())
        for policy in self.players.policies.values():
            policy.freeze()
        rollout, carried = self.rollout, len(self.rollout)
        steps_left = (self.settings.steps or math.inf) - self.steps
        wanted = self.team.share(int(min(self.settings.rollout, steps_left)))
        with torch_threads(1):  # the rows are split among threads instead
            while len(rollout) < carried + wanted or not rollout.estimate():
                self.play_step(now)
        return len(rollout) - carried

    def _loss(
        self, cut: Cut, whole: Cut, now: Mapping[str, float]
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """A share's part of its minibatch's loss and log. An unscheduled loss has the weight 1."""
        imitates, settings = bool(now["imitation"] or now["call_imitation"]), self.settings
        batch, advantages = self.rollout.minibatch(cut), self.rollout.advantages[whole.part]
        with torch.autocast(self.team.device.type, torch.bfloat16, settings.bf16):
            losses, measures = losses_of(
                self.network, batch, settings.clip_range, imitates, advantages
            )
        total = torch.stack([now.get(name, 1) * loss for name, loss in losses.items()]).sum()
        logged = {f"{name}_loss": loss for name, loss in losses.items()} | {
            "loss": total,
            **measures,
        }
        share = len(cut.part) / len(whole.part)
        return total * share, {name: each.detach().float() * share for name, each in logged.items()}

    def find_gradient(self, cut: Cut, now: Mapping[str, float], shares: int) -> dict[str, Tensor]:
        """Leave it in the weights' `grad`, and return what there is to log.

        Torch's own threads sleep between small operations, and hardly help. So each thread takes
        a share of the minibatch through the whole pass, and their gradients are added in order.
        """
        self.network.zero_grad()
        if shares == 1:
            loss, logged = self._loss(cut, cut, now)
            with calling.differentiating(self.network):
                loss.backward()
            return logged
        weights = [each for each in self.network.parameters() if each.requires_grad]

        def work(share: Cut) -> tuple[tuple[Any, ...], dict[str, Tensor]]:
            loss, logged = self._loss(share, cut, now)
            with calling.differentiating(self.network):
                return torch.autograd.grad(loss, weights, allow_unused=True), logged

        gradients, logs = zip(*on_threads(work, cut.shares(shares)), strict=True)
        for weight, *parts in zip(weights, *gradients, strict=True):
            if found := [each.to_dense() for each in parts if each is not None]:
                weight.grad = torch.empty_like(weight).copy_(sum(found[1:], found[0]))
        return {
            name: sum((log[name] for log in logs[1:]), value) for name, value in logs[0].items()
        }

    def gradient_step(self, cut: Cut, now: Mapping[str, float]) -> dict[str, Tensor]:
        """Take one step, and return what there is to log."""
        logged = self.find_gradient(cut, now, self.settings.shares)
        calling.make_gradients_dense(self.network)
        self.team.average_gradients(self.network)
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        if not norm.isfinite():
            raise calling.not_finite(self.network, "its gradient")
        self.optimizer.step(now["learning_rate"])
        return logged | {"gradient_norm": norm}

    def update(self, parts: int, now: Mapping[str, float]) -> dict[str, float]:
        """Learn from the rollout in so many minibatches. Return the means of what is logged."""
        rollout = self.rollout
        self._seed()
        self.network.train()
        with torch_threads(1) if self.settings.shares > 1 else nullcontext():
            steps = [
                self.gradient_step(cut, now)
                for _ in range(self.settings.epochs)
                for cut in rollout.cuts(parts)
            ]
        self.network.eval()
        names = dict.fromkeys(name for step in steps for name in step)
        means = {k: torch.stack([step[k] for step in steps if k in step]).nanmean() for k in names}
        returns = rollout.values + rollout.advantages
        means["explained_variance"] = 1 - rollout.advantages.var(False) / returns.var(False)
        rollout.carry_over()
        numbers = torch.stack([*means.values()]).tolist()  # one wait for a GPU, not one for each
        return self.team.means(dict(zip(means, numbers, strict=True)))

    def iterate(self) -> dict[str, float]:
        """One rollout and its update. Returns the log's new row."""
        started, now = time.monotonic(), self.schedules()
        # Buffers, `after_update` and a callback may each have left the processes apart.
        self.team.broadcast(self.network)
        steps, *results = self.team.sums([self.collect(now), *self.env.results.tolist()])
        played = time.monotonic()
        self.env.results.zero_()
        means = self.update(max(round(steps / self.settings.minibatch), 1), now)
        self.seconds["play"] += played - started
        self.seconds["update"] += time.monotonic() - played
        row: dict[str, float] = {"steps": self.steps + int(steps)}
        row |= self.team.means({"seconds": self.log.last("seconds") + time.monotonic() - started})
        row |= dict(zip(RESULTS, results, strict=True))
        row |= {name: now[name] for name in ("learning_rate", "entropy", "imitation")} | means
        row |= calling.after_update(self.network, row)
        self.log.add(row)
        return row
