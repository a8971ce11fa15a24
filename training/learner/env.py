"""The training games, on tensors. The learner may hold several seats of each."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from spoons_env import LAYOUT, Batch, Step, actions
from spoons_env.bots import Policy
from training.agents import names
from training.agents.policies import NetworkPolicy
from training.evaluation.matches import members
from training.learner import opponents
from training.learner.log import RESULTS
from training.learner.settings import Settings
from training.networks import calling
from training.networks.devices import steps_games

# Holding back is often right with a small hand. Past these it is hoarding, which blocks rounds.
_MANY_CARDS, _MANY_TURNS = 12, 200


class TrainEnv:
    """`networks` are the players, by number, whose choices are rows. The rest are seated."""

    def __init__(
        self,
        settings: Settings,
        games: int,
        networks: Mapping[int, NetworkPolicy],
        seated: Mapping[int, Policy],
        rng: np.random.Generator,
        threads: int,
    ) -> None:
        self._settings, self.rules = settings, replace(settings.largest_table, etiquette=False)
        self.teacher = names.load(settings.teacher) if settings.teacher else None
        lineups = opponents.lineups(settings, games, rng)
        self.device = calling.device_of(networks[opponents.LEARNER].network)
        named = [*(settings.opponents[n - opponents.first_opponent(settings)] for n in seated)]
        named += [settings.teacher] if settings.teacher else []
        needs_cpu = any(calling.prepares(each.network) for each in networks.values())
        if needs_cpu or not steps_games(self.device) or not all(map(names.is_rule_bot, named)):
            self.device = torch.device("cpu")
        teachers = members([self.teacher]) if self.teacher else []
        readers = [
            *networks.values(),
            *(names.load(t) if isinstance(t, str) else t for t in teachers),
        ]
        teacher_may_remember = bool(settings.teacher and not names.is_rule_bot(settings.teacher))
        polite = replace(self.rules, etiquette=settings.etiquette)
        self.batch = Batch(
            games,
            int(rng.integers(2**63)),
            [[seated.get(player) for player in lineup] for lineup in lineups.tolist()],
            max(getattr(each, "history", 0) or 0 for each in readers),
            device=self.device,
            reward=settings.reward,
            num_threads=threads,
            records=teacher_may_remember,
            random_spoons=np.isin(lineups, [n for n in networks if networks[n].random_spoons]),
            rules=[
                polite if x < settings.etiquette_share else self.rules for x in rng.random(games)
            ],
            num_players=settings.players,
        )
        self.lineups = torch.as_tensor(lineups, device=self.device)
        self._measured = (self.lineups[:, 1:] >= opponents.first_opponent(settings)).all(1)
        self.results = torch.zeros(len(RESULTS), dtype=torch.float64, device=self.device)
        """Of matches that the learner played alone against `--opponents`."""
        self.ended = torch.zeros((), dtype=torch.int64, device=self.device)
        """How many matches have ended in this process, whoever played them."""
        self.now: Step = self.batch.reset()

    def step(self, chosen: Tensor, stall_cost: float) -> tuple[Tensor, Tensor]:
        """Returns the rewards by game and seat, and which games' episodes ended, until the next."""
        stalls, seated = self._stalls(chosen), self.now.seats >= 0
        stallers, step = self.now.seat[stalls], self.batch.step(chosen, out=self.now)
        self._count_results(step, seated[:, : step.scores.shape[1]])
        self.ended += step.done.sum()
        step.rewards[stalls, stallers] -= stall_cost
        return step.rewards, step.done if self._settings.reward == "win" else step.round_over

    def _stalls(self, chosen: Tensor) -> Tensor:
        """The rows that draw when a card could be played, with a large hand or in a long round."""
        rows = ((chosen >= actions.show(0)) & (chosen <= actions.DRAW)).nonzero().squeeze(1)
        held, turns = (self.now.observation[rows, LAYOUT[k].start] for k in ("hand_size", "turns"))
        hoards = held * LAYOUT["hand_size"].scale > _MANY_CARDS
        rows = rows[hoards | ((turns * self.rules.max_turns).round() > _MANY_TURNS)]
        return rows[self.now.action_mask[rows, : actions.show(0)].any(1)]

    def _count_results(self, step: Step, seated: Tensor) -> None:
        races_count = self.rules.race_only  # each as a match, which all but its loser win
        rows = ((step.round_over if races_count else step.done) & self._measured).nonzero()[:, 0]
        fair = 1 / seated[rows].sum(1)
        if races_count:
            wins, fair = step.races_lost[rows, 0] == 0, 1 - fair
        else:
            scores = step.scores[rows].masked_fill(~seated[rows], torch.iinfo(torch.int32).max)
            winners = scores == scores.amin(1, keepdim=True)
            wins = winners[:, 0] / winners.sum(1)
        self.results += torch.stack([torch.ones_like(fair), wins, fair]).sum(1)

    def hands(self, rows: Tensor) -> Tensor:
        """Card counts for each of the observation's players."""
        seats = self.now.seats[rows].long()
        return self.batch.hands()[rows[:, None], seats] * (seats >= 0)[:, :, None]
