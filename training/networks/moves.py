"""The policy network. It scores each legal move by what the move leaves, given the position."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spoons_env import actions
from spoons_env._checks import flag, real, whole
from spoons_env.rules import MAX_PLAYERS as SEATS
from spoons_env.rules import Phase
from training.choice import Choice
from training.features.hidden import SECRET
from training.features.moves import MOVE
from training.features.position import PLAYER, SIZES, SUIT
from training.features.public import Decisions

MAX_WIDTH = 2048
MAX_DEPTH = 8
_LEAST_PART_WIDTH = 24
_HAND_WIDTH = 32
_MOVE_GAIN = 3.0  # so that the moves' scores learn faster than the terms

# An action's logit is its move's score plus a term. Cards have a term for each rank, played or
# shown, and the suits share one, so that no suit is treated differently.
_TERM_OF = np.r_[
    np.arange(actions.DRAW) // 4,
    26,
    [27] * 4,
    28 + np.arange(actions.NUM_ACTIONS - actions.FIRST_SEAT),
]
_HOLDING_TERMS = _TERM_OF[actions.FIRST_SHOW : actions.DRAW + 1]
_SPOON_TERMS = _TERM_OF[actions.FIRST_SPOON : actions.CALL_RANK]


@dataclass(frozen=True)
class NetworkSpec:
    width: int
    depth: int
    head_width: int
    share_players: bool
    hidden_critic: bool
    beliefs: bool
    temperature: float

    def __post_init__(self) -> None:
        whole("width", self.width, 1, MAX_WIDTH)
        whole("depth", self.depth, 1, MAX_DEPTH)
        whole("head_width", self.head_width, 2, MAX_WIDTH)
        real("temperature", self.temperature, 0.001, 100)
        for name in ("share_players", "hidden_critic", "beliefs"):
            flag(name, getattr(self, name))


class Thought(NamedTuple):
    """What the actor worked out, which the other heads reuse."""

    choice: Choice
    trunk: Tensor
    suits: Tensor


def _layer(inputs: int, outputs: int, gain: float = 1.4, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def _summed_over_seats(encoder: nn.Linear, seats: Tensor) -> Tensor:
    """A seat's first feature is 1 if it is taken. With no bias, an empty one adds nothing."""
    by_seat = seats.unflatten(1, (SEATS, -1))
    taken = int(by_seat[:, :, 0].sum(0).count_nonzero())
    return encoder(by_seat[:, :taken].contiguous()).relu().sum(1)


class Network(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        width, head = spec.width, spec.head_width
        part = max(width // 4, _LEAST_PART_WIDTH)  # of a suit or a player
        self.suit_in = _layer(SUIT, part, 0.7)
        if spec.share_players:
            self.player_in = _layer(PLAYER, part, 0.7, bias=False)
        players = part if spec.share_players else SEATS * PLAYER
        self.table_in = _layer(SIZES[0] + part + players, width, 1.0)
        self.trunk = nn.ModuleList(_layer(width, width, 0.7) for _ in range(spec.depth - 1))
        self.move_in = _layer(MOVE, head, bias=False)
        self.move_context = _layer(width, head, 0.5)
        self.move_mix = _layer(head, head // 2)
        self.move_weights = _layer(width, head // 2, 0.01)
        nn.init.normal_(self.move_weights.bias, 0, 0.02)
        self.terms_out = _layer(width, int(_TERM_OF[-1]) + 1, 0.01)
        self.critic_in = _layer(width, head, 1.0)
        self.critic_mix = _layer(head, head // 2)
        self.critic_out = _layer(head // 2, 1, 0.1)
        if spec.hidden_critic:
            self.secret_in = _layer(SECRET, _HAND_WIDTH, bias=False)
            self.secrets_in = _layer(_HAND_WIDTH, head, 0.5, bias=False)
        if spec.beliefs:
            self.belief_context = _layer(width, part, 0.7)
            self.belief_out = _layer(part, 26, 0.01)
            nn.init.constant_(self.belief_out.bias, -2.3)
        with torch.no_grad():  # holding back is seldom right, so begin by seldom trying it
            self.terms_out.bias[_HOLDING_TERMS] = -3

    def pick_spoons_at_random(self) -> None:
        with torch.no_grad():
            self.terms_out.weight[_SPOON_TERMS] = self.terms_out.bias[_SPOON_TERMS] = 0

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.table_in.weight.device)

    def forward(self, decisions: Decisions, sharpen: bool = False) -> Thought:
        """The actor, which is handed nothing hidden."""
        table, suits, players = self.tensor(decisions.positions).split(list(SIZES), dim=1)
        by_suit = self.suit_in(suits.unflatten(1, (4, SUIT)).contiguous()).relu()
        if self.spec.share_players:
            players = _summed_over_seats(self.player_in, players)
        trunk = self.table_in(torch.cat([table, by_suit.sum(1), players], 1)).relu_()
        for layer in self.trunk:
            trunk = trunk + layer(trunk).relu_()

        every, counts = np.arange(len(table)), decisions.move_counts
        owners, rows = self.tensor(every.repeat(counts)), every.repeat(decisions.action_counts)
        moves = self.move_in(self.tensor(decisions.moves))
        moves = moves.add_(self.move_context(trunk).index_select(0, owners)).relu_()
        # The position sets the last layer's weights: whether a move is good hangs on the scores.
        weights = _MOVE_GAIN * self.move_weights(trunk)
        scores = (self.move_mix(moves).relu_() * weights.index_select(0, owners)).sum(1)
        terms = self.terms_out(trunk)
        move_of = self.tensor((counts.cumsum() - counts)[rows] + decisions.move_of)
        term_of = self.tensor(rows * terms.shape[1] + _TERM_OF[decisions.actions])
        logits = scores.gather(0, move_of) + terms.flatten().gather(0, term_of)
        if sharpen:  # not in the race, where being predictable is a fault
            racing = self.tensor(decisions.in_phase(Phase.SPOONS)[rows])
            logits = torch.where(racing, logits, logits / self.spec.temperature)
        choice = Choice(len(table), self.tensor(rows), self.tensor(decisions.actions), logits)
        return Thought(choice, trunk, by_suit)

    def value(self, thought: Thought, hidden: Tensor) -> Tensor:
        inner = self.critic_in(thought.trunk)
        if self.spec.hidden_critic:
            hands = _summed_over_seats(self.secret_in, hidden[:, : SEATS * SECRET])
            inner = inner + self.secrets_in(hands)
        return self.critic_out(self.critic_mix(inner.relu_()).relu_())[:, 0]

    def belief_loss(self, thought: Thought, hidden: Tensor) -> Tensor:
        inner = (thought.suits + self.belief_context(thought.trunk)[:, None]).relu_()
        guesses, truth = self.belief_out(inner).flatten(1), hidden[:, SEATS * SECRET :]
        return nn.functional.binary_cross_entropy_with_logits(guesses, truth)


def with_weights(spec: NetworkSpec, weights: dict[str, Tensor]) -> Network:
    """A network that owns a copy of these weights. Torch's random state is left alone."""
    with torch.device("meta"):
        network = Network(spec)
    network.load_state_dict({name: w.detach().clone() for name, w in weights.items()}, assign=True)
    return network
