"""Masked PPO for turn-based games: collect a rollout, update on it, and again."""

import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import LinearSchedule, explained_variance

from training.learner.collection import Collector, Order
from training.learner.policy import MaskedPolicy
from training.learner.rollout import Rollout
from training.learner.settings import Settings
from training.learner.tables import RESULTS, TRAINING, Tables
from training.learner.update import gradient_step
from training.networks import Network

_RECENT_UPDATES = 20
_ENDLESS = 10**15  # steps, for a run that goes by the clock


class PPO(BaseAlgorithm):
    """With `overlap`, each update runs while the next rollout is played by the weights before it,
    because torch's own threads gain little on operations this small.

    A callback's `on_step` is called after each update, when nothing else is running.
    """

    policy: MaskedPolicy

    def __init__(
        self,
        policy: type[MaskedPolicy],
        env: Tables | None,
        settings: Settings | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        overlap: bool = False,
        device: torch.device | str = "auto",
        _init_setup_model: bool = True,
    ) -> None:
        self.settings, self.overlap = settings or Settings(), overlap
        rates = LinearSchedule(self.settings.learning_rate, self.settings.final_learning_rate, 1)
        super().__init__(policy, env, rates, policy_kwargs, device=device, support_multi_env=True)
        self._total_timesteps = self.settings.steps or _ENDLESS
        self.stop = threading.Event()
        """Set it to make `learn` return at the next step of the games."""
        self.seconds = self.update_seconds = 0.0
        self.met_strangers = False
        self.imitation = self.settings.imitation * (self.settings.init is None)
        self.last_update: dict[str, float] = {}
        self.recent_results: deque[list[float]] = deque(maxlen=_RECENT_UPDATES)
        if _init_setup_model:
            self._setup_model()

    @staticmethod
    def _wrap_env(env: Any, verbose: int = 0, monitor_wrapper: bool = True) -> Tables:
        if not isinstance(env, Tables):
            raise ValueError("This PPO learns at its own Tables. Use MaskablePPO on other envs.")
        return env

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.policy = self.policy_class(  # type: ignore[assignment]
            self.observation_space, self.action_space, **self.policy_kwargs
        ).to(self.device)
        self.policy_kwargs.pop("network", None)  # its weights are saved with the policy's
        if self.env is not None:
            self.set_env(self.env, force_reset=False)

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        super().set_env(env, force_reset)
        self.collector = Collector(self.settings, env, self.network)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "collector", "stop"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer"], []

    def predict(self, observation: Any, *args: Any, **kwargs: Any) -> Any:
        return self.policy.predict(observation, *args, **kwargs)

    @property
    def network(self) -> Network:
        return self.policy.network

    @property
    def updates(self) -> int:
        return self._n_updates

    @property
    def steps_left(self) -> int:
        return self._total_timesteps - self.num_timesteps

    @property
    def progress(self) -> float:
        minutes = self.settings.minutes or np.inf
        return min(max(self.num_timesteps / self._total_timesteps, self.seconds / 60 / minutes), 1)

    def _weights(self) -> dict[str, float]:
        """Of the losses, at this point of the schedules."""
        settings, progress = self.settings, self.progress
        # Steeply at first, then with a long tail that steadies what the rewards change. It never
        # rises, so a run that is extended does not go back to its teacher.
        fading = max(1 - progress / settings.imitation_share, 0) ** 4
        self.imitation = min(self.imitation, settings.imitation * fading)
        return {
            "value": settings.value_weight,
            "privileged_value": settings.value_weight,
            "entropy": settings.entropy + progress * (settings.final_entropy - settings.entropy),
            "race_entropy": settings.race_entropy,
            "imitation": self.imitation,
            # Throughout, because by rewards alone a short run settles on the commonest call.
            "call_imitation": settings.imitation * settings.etiquette,
        }

    def _order_rollout(self, weights: dict[str, float]) -> None:
        settings = self.settings
        order = Order(
            steps=min(settings.rollout, self.steps_left),
            taught=bool(weights["imitation"] or weights["call_imitation"]),
            stall_cost=settings.stall_cost * (self.progress >= 1 - settings.stall_share),
        )
        self.collector.begin(order, self.network, self.updates)

    def train(self, rollout: Rollout, weights: dict[str, float]) -> dict[str, float]:
        """Returns the means of the losses and the measures."""
        started, settings = time.perf_counter(), self.settings
        rng = np.random.default_rng([TRAINING, settings.seed, 2, self.updates])
        self.policy.set_training_mode(True)
        steps = [
            gradient_step(self.network, self.policy.optimizer, batch, weights, settings.clip_range)
            for _ in range(settings.epochs)
            for batch in rollout.minibatches(rng, self.device)
        ]
        names = dict.fromkeys(name for step in steps for name in step)
        means = {k: float(np.mean([step[k] for step in steps if k in step])) for k in names}
        self._n_updates += 1
        self.update_seconds += time.perf_counter() - started
        return means | {"explained_variance": explained_variance(rollout.values, rollout.returns)}

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 1,
        tb_log_name: str = "PPO",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        if reset_num_timesteps:
            self.seconds = 0.0
        deals_again = reset_num_timesteps or self._last_obs is None
        _, callback = self._setup_learn(
            total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        if deals_again:
            self.collector.forget()
        threads = (torch.get_num_threads(),)  # a new thread does not inherit it
        callback.on_training_start(locals(), globals())
        with ThreadPoolExecutor(1, "update", torch.set_num_threads, threads) as updater:
            while self.progress < 1 and not self.stop.is_set():
                callback.on_rollout_start()
                started = time.monotonic()  # so the clock leaves out what the callbacks do
                self._current_progress_remaining, weights = 1 - self.progress, self._weights()
                self._update_learning_rate(self.policy.optimizer)
                if self.collector.order is None:
                    self._order_rollout(weights)
                if not self.collector.fill(self.stop):
                    break
                rollout, steps, results = self.collector.take()
                self.num_timesteps += steps
                callback.on_rollout_end()

                if self.overlap and self.progress < 1:
                    self._order_rollout(weights)
                    update = updater.submit(self.train, rollout, weights)
                    self.collector.fill(self.stop)
                    means = update.result()
                else:
                    means = self.train(rollout, weights)

                self.seconds += time.monotonic() - started
                self._note(results, weights, means)
                callback.update_locals(locals())
                go_on = callback.on_step()
                if log_interval and self.updates % log_interval == 0:
                    self.dump_logs()
                if not go_on:
                    break
        callback.on_training_end()
        return self

    def _note(self, results: dict[str, float], weights: dict[str, float], means: Any) -> None:
        self.recent_results.append([results[name] for name in RESULTS])
        self.last_update = {
            "steps": self.num_timesteps,
            "seconds": self.seconds,
            **results,
            "learning_rate": self.lr_schedule(self._current_progress_remaining),
            "entropy": weights["entropy"],
            "value_loss": means["value_loss"],
            "imitation": weights["imitation"],
        } | means
        for name, value in means.items():
            self.logger.record(f"train/{name}", value)

    def dump_logs(self) -> None:
        matches, wins, fair_wins = np.reshape(self.recent_results, (-1, len(RESULTS))).sum(axis=0)
        if matches:
            self.logger.record("rollout/win_rate", wins / matches)
            self.logger.record("rollout/fair_shares", wins / fair_wins)
        self.logger.record("time/fps", self.num_timesteps / max(self.seconds, 1e-9))
        self.logger.dump(self.num_timesteps)
