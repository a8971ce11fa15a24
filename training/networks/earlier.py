"""The built-in networks as earlier checkpoints have them, so that those play as they did."""

import functools
import math
from typing import Annotated, Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from spoons_env import LAYOUT, Rules, actions, features
from spoons_env.events import Kind
from training.networks import Inputs, Network, gru, moves
from training.networks.gru import PICKS, PLACES, VALUES
from training.networks.inputs import SPOONS
from training.networks.mlp import REST, SUIT

_HAND_WIDTH = 32


class MLP(Network):
    """The four suits share their weights, so that what is learned of one holds for all."""

    defaults: ClassVar[dict[str, Any]] = {
        "optimizer": "adam",
        "num_envs": 1024,
        "rollout": 8192,
        "minibatch": 1024,
        "learning_rate": 0.004,
        "final_entropy": 0.01,
    }

    def __init__(self, width: int = 128, suit_width: int = 48) -> None:
        super().__init__()
        self.suit_in = nn.Linear(SUIT, suit_width)
        self.table_in = nn.Linear(REST + suit_width, width)
        self.trunk = nn.Linear(width, width)
        self.context = nn.Linear(width, suit_width)
        self.suit_out = nn.Linear(suit_width, 2 * 13 + 1)  # play or show each rank; name the suit
        self.rest_out = nn.Linear(width, 1 + actions.NUM_ACTIONS - actions.seat(0))
        self.value = nn.Linear(width, 1)
        with torch.no_grad():  # holding back is seldom right, so begin by seldom trying it
            self.suit_out.bias[13:26] = self.rest_out.bias[0] = -3

    def encode(self, choices: Inputs) -> tuple[Tensor, Tensor]:
        """The position as a whole, and each suit."""
        suits, rest = choices.observation.split([4 * SUIT, REST], dim=1)
        suits = self.suit_in(suits.reshape(-1, 4, SUIT).contiguous()).relu_()
        # In two parts, which spares working out a gradient for the observation.
        for_rest, for_suits = self.table_in.weight.split([REST, suits.shape[2]], dim=1)
        hidden = torch.addmm(self.table_in.bias, rest, for_rest.T)
        hidden = torch.addmm(hidden, suits.sum(1), for_suits.T).relu_()
        return hidden + self.trunk(hidden).relu_(), suits

    def heads(self, hidden: Tensor, suits: Tensor) -> tuple[Tensor, Tensor]:
        by_suit = self.suit_out((suits + self.context(hidden)[:, None]).relu_())
        by_suit, rest = by_suit.transpose(1, 2).flatten(1), self.rest_out(hidden)
        cards, name_suit = by_suit.split([actions.DRAW, 4], dim=1)  # a card is rank * 4 + suit
        draw, others = rest.split([1, rest.shape[1] - 1], dim=1)
        return torch.cat([cards, draw, name_suit, others], 1), self.value(hidden)[:, 0]

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        return self.heads(*self.encode(choices))


class GRU(MLP):
    """The memory reads and writes each suit apart, so that it can tell them apart."""

    defaults: ClassVar[dict[str, Any]] = MLP.defaults | {"num_envs": 512}

    def __init__(
        self, width: int = 128, suit_width: int = 48, memory: int = 64, history: int = 8
    ) -> None:
        super().__init__(width, suit_width)
        self.state_size, self.history = memory + 1, history  # and whether it was in a race
        self.events = nn.EmbeddingBag(PLACES * len(Kind) * VALUES, memory, mode="sum")
        nn.init.zeros_(self.events.weight)
        self.memory_in = nn.Linear(width + 4 * suit_width, memory)
        self.picks_in = nn.Linear(PICKS.numel(), memory)
        self.guess = nn.Linear(memory, PICKS.numel())
        nn.init.normal_(self.picks_in.weight, 0, 0.7)
        self.cell = nn.GRUCell(memory, memory)
        self.to_hidden, self.to_suits = nn.Linear(memory, width), nn.Linear(memory, 4 * suit_width)

    prepare: Any = gru.GRU.prepare
    forward: Any = gru.GRU.forward
    side_losses: Any = gru.GRU.side_losses

    def unroll(self, choices: Inputs, sizes: list[int]) -> tuple[Tensor, ...]:
        """Only the cell has to go step by step."""
        hidden, suits = self.encode(choices)
        seen = self.memory_in(torch.cat([hidden, suits.flatten(1)], 1))
        seen = seen + self.picks_in(choices.observation[:, PICKS.flatten()])
        steps = [choices.state[:, :-1]]
        for news in (seen + self.events(choices.history)).split(sizes):
            steps.append(self.cell(news, steps[-1][: len(news)]))
        states, racing = torch.cat(steps[1:]), choices.action_mask[:, SPOONS].any(1, keepdim=True)
        suits = suits + self.to_suits(states).view_as(suits)
        return *self.heads(hidden + self.to_hidden(states), suits), torch.cat([states, racing], 1)


class MovesWithAllOptions(moves.Moves):
    """`moves` with the options that showed no gain.

    `player_weights="separate"` gives each seat its own weights, and `critic="hidden"` shows the
    critic every hand. `belief_weight` weighs a side loss for predicting the neighbours' hands, and
    `beliefs` keeps that loss's layers even at weight 0.
    """

    def __init__(
        self,
        width: Annotated[int, (1, 2048)] = 96,
        depth: Annotated[int, (1, 8)] = 2,
        head_width: Annotated[int, (2, 2048)] = 64,
        player_weights: Literal["shared", "separate"] = "shared",
        critic: Literal["hidden", "public"] = "public",
        belief_weight: Annotated[float, (0, 100)] = 0.0,
        beliefs: bool = False,
        memory: bool = False,
    ) -> None:
        self.shares_players = player_weights == "shared"
        super().__init__(width, depth, head_width, memory)
        self.hidden_critic, self.belief_weight = critic == "hidden", belief_weight
        if self.hidden_critic:
            hand_size = moves._size(features.HIDDEN_HAND)
            self.secret_in = moves._layer(hand_size, _HAND_WIDTH, bias=False)
            self.secrets_in = moves._layer(_HAND_WIDTH, head_width, 0.5, bias=False)
        if beliefs or belief_weight:
            self.belief_context = moves._layer(width, self.suit_in.out_features, 0.7)
            self.belief_out = moves._layer(self.suit_in.out_features, 2 * 13, 0.01)
            nn.init.constant_(self.belief_out.bias, -2.3)

    def _add_player_layer(self, width: int) -> int:
        return super()._add_player_layer(width) if self.shares_players else moves._PLAYERS

    def _encode_players(self, players: Tensor) -> Tensor:
        return super()._encode_players(players) if self.shares_players else players

    def _is_built_in(self) -> bool:
        return type(self) is MovesWithAllOptions

    @property
    def reads_hands(self) -> bool:
        return self.hidden_critic or self.belief_weight > 0

    def privileged_values(self, choices: Inputs, hands: Tensor) -> Tensor | None:
        if not self.hidden_critic:
            return None
        found = features.describe_hands(choices.observation.cpu().numpy(), hands.cpu().numpy())
        secrets = moves._summed_over_seats(
            self.secret_in, torch.as_tensor(found, device=hands.device)
        )
        return self._value_head(self.critic_in(self._encode(choices)[0]) + self.secrets_in(secrets))

    def side_losses(self, choices: Inputs, targets: Inputs) -> dict[str, Tensor]:
        if not self.belief_weight:
            return {}
        trunk, by_suit = self._encode(choices)
        guesses = self.belief_out((by_suit + self.belief_context(trunk)[:, None]).relu_())
        last = choices.observation[:, LAYOUT["present"].indices.tolist()].sum(1).long() - 1
        neighbours = torch.cat([targets.hands[:, 1], targets.hands[range(len(last)), last]], 1)
        held = neighbours.unflatten(1, (-1, 4)).transpose(1, 2).clamp(max=1)  # by suit, then rank
        loss = nn.functional.binary_cross_entropy_with_logits(guesses, held)
        return {"belief": self.belief_weight * loss}


class Moves(MovesWithAllOptions):
    """It read each total as a share of `target_score`, as if every match went to the usual one."""

    def prepare(self, choices: Inputs) -> dict[str, Any]:
        observation, target = choices.observation.clone(), LAYOUT["target_score"]
        observation[:, target.start] = math.log10(Rules.target_score) / target.scale
        return super().prepare(choices._with(observation=observation))


@functools.cache
def ignoring_round_limit(kind: Any, suffix: str) -> type[Network]:
    """The same network, but its hand-made features leave out `max_rounds`, as they once did."""
    hooks = "forward", "prepare", "unroll", "privileged_values", "policy_loss", "side_losses"
    methods: dict[str, Any] = {
        name: features.without_round_limit()(getattr(kind, name))
        for name in hooks
        if getattr(kind, name) is not getattr(Network, name)
    }
    if kind in (moves.Moves, MovesWithAllOptions):
        methods["_is_built_in"] = lambda self: True
    names = {"__module__": kind.__module__, "__qualname__": kind.__qualname__ + suffix}
    return type(kind.__name__, (kind,), methods | names)
