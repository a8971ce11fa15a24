"""The policy network. Its weights are shared across suits, and optionally across players."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from spoons_env import actions
from spoons_env._checks import flag, real, whole
from training import features
from training.choice import Choice
from training.features import PLAYER, SEATS, SECRET, SUIT, TABLE

MAX_WIDTH = 2048
MAX_DEPTH = 8
_PLAYER_WIDTH = 32
_CRITIC_WIDTH = 64

# The heads' outputs lie side by side: for each suit 13 plays, 13 shows and naming it; then a
# term for each rank, drawing, the actions from FIRST_SEAT on, and a term for showing.
_BY_SUIT = 27
_RANKS = 4 * _BY_SUIT
_DRAW = _RANKS + 13
_SHOWING = _DRAW + 1 + actions.NUM_ACTIONS - actions.FIRST_SEAT


def _terms(action: int) -> tuple[int, int]:
    """The two outputs whose sum is an action's logit."""
    if action < actions.DRAW:
        shown, card = divmod(action, actions.FIRST_SHOW)
        rank, suit = divmod(card, 4)
        return suit * _BY_SUIT + 13 * shown + rank, _SHOWING if shown else _RANKS + rank
    if action == actions.DRAW:
        return _DRAW, _SHOWING
    if action < actions.FIRST_SEAT:
        return ((action - actions.FIRST_SUIT) * _BY_SUIT + 26,) * 2
    return (_DRAW + 1 + action - actions.FIRST_SEAT,) * 2


_TERMS = torch.tensor([_terms(action) for action in range(actions.NUM_ACTIONS)])


@dataclass(frozen=True)
class NetworkSpec:
    width: int
    depth: int
    suit_width: int
    share_players: bool
    hidden_critic: bool
    beliefs: bool
    temperature: float

    def __post_init__(self) -> None:
        whole("width", self.width, 1, MAX_WIDTH)
        whole("depth", self.depth, 1, MAX_DEPTH)
        whole("suit_width", self.suit_width, 1, MAX_WIDTH)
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


class Network(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        width, suit_width = spec.width, spec.suit_width
        self.suit_in = _layer(SUIT, suit_width)
        self.table_in = _layer(TABLE, width, 1.0)
        self.suits_in = _layer(suit_width, width, 0.25, bias=False)
        self.trunk = nn.ModuleList(_layer(width, width, 0.7) for _ in range(spec.depth - 1))
        self.suit_context = _layer(width, suit_width, 0.7)
        self.suit_out = _layer(suit_width, _BY_SUIT, 0.01)
        self.rest_out = _layer(width, _SHOWING + 1 - _RANKS, 0.01)
        if spec.share_players:
            self.player_in = _layer(PLAYER, _PLAYER_WIDTH, bias=False)  # so empty seats give 0
            self.player_context = _layer(width, _PLAYER_WIDTH, 0.7)
            self.player_out = _layer(_PLAYER_WIDTH, 1, 0.01, bias=False)
        players = _PLAYER_WIDTH if spec.share_players else SEATS * PLAYER
        self.players_in = _layer(players, width, 0.25, bias=False)
        self.critic_in = _layer(width, _CRITIC_WIDTH)
        self.critic_out = _layer(_CRITIC_WIDTH, 1, 0.1)
        if spec.hidden_critic:
            self.secret_in = _layer(SEATS * SECRET, _CRITIC_WIDTH, 1.0)
        if spec.beliefs:
            self.belief_out = _layer(suit_width, 26, 0.01)
            nn.init.constant_(self.belief_out.bias, -2.3)
        with torch.no_grad():  # holding back is seldom right, so begin by seldom trying it
            self.rest_out.bias[_SHOWING - _RANKS] = -3

    def forward(self, public: Tensor, mask: Tensor, sharpen: bool = False) -> Thought:
        """The actor, which is handed nothing hidden."""
        suits, players, table = public.split(list(features.SIZES), dim=1)
        by_suit = self.suit_in(suits.unflatten(1, (4, SUIT)).contiguous()).relu()
        by_player = players.unflatten(1, (SEATS, PLAYER))
        if self.spec.share_players:
            seated = int(by_player[:, :, 0].any(0).sum())
            players = self.player_in(by_player[:, :seated].contiguous()).relu().sum(1)
        trunk = self.table_in(table) + self.suits_in(by_suit.sum(1)) + self.players_in(players)
        trunk = trunk.relu_()
        for layer in self.trunk:
            trunk = trunk + layer(trunk).relu_()
        by_suit = (by_suit + self.suit_context(trunk)[:, None]).relu_()
        outputs = torch.cat([self.suit_out(by_suit).flatten(1), self.rest_out(trunk)], 1)

        # About 3 of the 131 actions are legal, so only those get a logit.
        rows, legal = mask.nonzero(as_tuple=True)
        places = rows[:, None] * outputs.shape[1] + _TERMS.to(legal.device)[legal]
        logits = outputs.flatten().gather(0, places.flatten()).float().view(-1, 2).sum(1)
        if self.spec.share_players:
            aimed = ((legal >= actions.FIRST_SEAT) & (legal < actions.FIRST_SPOON)).nonzero()[:, 0]
            targets = by_player[rows[aimed], legal[aimed] - actions.FIRST_SEAT]
            logits = logits.index_add(
                0, aimed, self._aim(targets, trunk.index_select(0, rows[aimed]))
            )
        if sharpen:  # not in the race, where being predictable is a fault
            racing = public[rows, features.RACING] > 0
            logits = torch.where(racing, logits, logits / self.spec.temperature)
        return Thought(Choice(len(mask), rows, legal, logits), trunk, by_suit)

    def _aim(self, targets: Tensor, trunk: Tensor) -> Tensor:
        # In float32, because bfloat16 compiles a routine for each new number of rows.
        with torch.autocast(trunk.device.type, enabled=False):
            inner = self.player_in(targets.float()) + self.player_context(trunk.float())
            return self.player_out(inner.relu_())[:, 0]

    def value(self, thought: Thought, hidden: Tensor) -> Tensor:
        inner = self.critic_in(thought.trunk)
        if self.spec.hidden_critic:
            inner = inner + self.secret_in(hidden[:, : SEATS * SECRET])
        return self.critic_out(inner.relu_())[:, 0].float()

    def belief_loss(self, thought: Thought, hidden: Tensor) -> Tensor:
        guesses = self.belief_out(thought.suits).flatten(1).float()
        truth = hidden[:, SEATS * SECRET :].float()
        return nn.functional.binary_cross_entropy_with_logits(guesses, truth)


def with_weights(spec: NetworkSpec, weights: dict[str, Tensor]) -> Network:
    """A network that owns a copy of these weights. Torch's random state is left alone."""
    with torch.device("meta"):
        network = Network(spec)
    network.load_state_dict({name: w.detach().clone() for name, w in weights.items()}, assign=True)
    return network
