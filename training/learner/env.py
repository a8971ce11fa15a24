"""The training games, on tensors. The learner may hold several seats of each."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from spoons_env import LAYOUT, Batch, Rules, Step, actions
from spoons_env.bots import Policy
from training.learner.log import RESULTS

# Holding back is often right with a small hand. Past these it is hoarding, which blocks rounds.
_MANY_CARDS, _MANY_TURNS = 12, 200


def must_play(observation: Any, rules: Rules) -> Any:
    """The rows, of an array or a tensor, in which holding back counts as stalling."""
    held = observation[:, LAYOUT["hand_size"].start] * LAYOUT["hand_size"].scale
    turns = observation[:, LAYOUT["turns"].start] * rules.max_turns
    return (held > _MANY_CARDS) | (turns.round() > _MANY_TURNS)


class Identities(NamedTuple):
    """The numbers by which `targets.opponents` tells the players apart."""

    of_networks: Tensor
    """By game and seat, for the players that the batch leaves to its caller."""
    of_seated: Tensor
    """For each of the batch's `policy_names`."""


class TrainEnv:
    """`lineups` has a player's number for each game and seat, and `measured` marks the games that
    the learner plays alone against its opponents. All the games share `rules`, but for their size.
    """

    def __init__(
        self,
        batch: Batch,
        lineups: Tensor,
        measured: Tensor,
        teacher: Policy | None,
        rules: Rules,
        reward: str,
        identities: Identities,
    ) -> None:
        self.batch, self.lineups, self.teacher = batch, lineups, teacher
        self._measured, self._rules, self._reward = measured, rules, reward
        self._identities = identities
        self.device = lineups.device
        self.results = torch.zeros(len(RESULTS), dtype=torch.float64, device=self.device)
        """The `RESULTS` of the measured games, since the last update."""
        self.ended = torch.zeros((), dtype=torch.int64, device=self.device)
        """How many matches have ended in this process, whoever played them."""
        self.arrive_at(batch.reset())

    def arrive_at(self, step: Step) -> None:
        """Read what `_stalls` needs at once, because a network may edit the observation."""
        self.now = step
        self._must_play = must_play(step.observation, self._rules)

    def step(self, chosen: Tensor, stall_cost: float) -> tuple[Tensor, Tensor]:
        """Return the rewards by game and seat, and the games whose episodes have ended."""
        stalls = self._stalls(chosen)
        stallers = self.now.seat[stalls]
        seated = self.now.seats >= 0
        step = self.batch.step(chosen, out=self.now)
        self.arrive_at(step)
        self._count_results(step, seated[:, : step.scores.shape[1]])
        self.ended += step.done.sum()
        step.rewards[stalls, stallers] -= stall_cost
        return step.rewards, step.done if self._reward == "win" else step.round_over

    def _stalls(self, chosen: Tensor) -> Tensor:
        """The rows that draw when a card could be played, with a large hand or in a long round."""
        draws = (chosen >= actions.show(0)) & (chosen <= actions.DRAW)
        rows = (draws & self._must_play).nonzero().squeeze(1)
        return rows[self.now.action_mask[rows, : actions.show(0)].any(1)]

    def _count_results(self, step: Step, seated: Tensor) -> None:
        races_count = self._rules.race_only  # each as a match, which all but its loser win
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
        seats, hands = self.now.seats[rows].long(), self.batch.hands()
        hands = torch.nn.functional.pad(hands, (0, 0, 1, 0))  # an empty hand, for the seat -1
        places = rows[:, None] * hands.shape[1] + seats + 1
        return hands.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape)

    def opponents(self, rows: Tensor) -> Tensor:
        """The number of whoever sits in each of the observation's places, or -1 for nobody."""
        drawn = self.batch.lineups()[rows]
        seated = torch.nn.functional.pad(self._identities.of_seated, (1, 0))[drawn + 1]
        by_seat = torch.where(drawn >= 0, seated, self._identities.of_networks[rows])
        seats = self.now.seats[rows].long()
        return by_seat.gather(1, seats.clamp(min=0)).masked_fill(seats < 0, -1)
