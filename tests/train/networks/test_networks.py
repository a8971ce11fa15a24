"""Users' networks, and the built-in ones that they will copy."""

import functools
import json
import shlex
import sys

import gymnasium
import numpy as np
import pytest
import torch
from helpers import assert_same, run_python
from learners import ALL_OPTIONS, collected, learner, trained

import training
from spoons_env import Batch, Game, Rules, actions, bots, play
from training.agents.policies import NetworkPolicy
from training.evaluation import evaluate
from training.learner.env import TrainEnv
from training.learner.loss import losses_of
from training.networks.gru import GRU

SMALL = {"num_envs": 16, "rollout": 256, "minibatch": 128, "threads": 1, "steps": 500}
SHORT = {"max_rounds": 1, "max_turns": 30}
MINE = """
import torch
import training

class Mine(training.Network):
    history, state_size = 3, 4

    def __init__(self, width: int = 16, scale: float = 1.0):
        super().__init__()
        self.body = torch.nn.Sequential(
            torch.nn.Linear(532 + 12 + 4, width), torch.nn.BatchNorm1d(width), torch.nn.Tanh()
        ).eval()
        self.actor, self.critic = torch.nn.Linear(width, 131), torch.nn.Linear(width, 1)
        self.memory, self.peek = torch.nn.Linear(width, 4), torch.nn.Linear(8 * 52, 1)
        self.guess = torch.nn.Linear(4, 52)

    def train(self, mode=True):
        return super().train(False)

    def prepare(self, choices):
        return {"events": choices.history.flatten(1) / 50}

    def forward(self, choices):
        assert set(vars(choices)).isdisjoint({"hands", "opponents"})
        hidden = self.body(torch.cat([choices.observation, choices.events, choices.state], 1))
        logits = self.actor(hidden).masked_fill(~choices.action_mask, -torch.inf)
        return logits, self.critic(hidden)[:, 0], self.memory(hidden).tanh()

    def privileged_values(self, choices, hands):
        own = choices.observation[:, :260].unflatten(1, (4, 65))[:, :, :13]
        assert torch.equal(hands[:, 0], own.transpose(1, 2).flatten(1))
        return self.peek(hands.flatten(1))[:, 0]

    def side_losses(self, choices, targets):
        assert targets.opponents.shape == targets.hands.shape[:2]
        assert not targets.opponents[:, 0].any()
        return {"next_hand": (self.guess(choices.state) - targets.hands[:, 1]).square().mean()}
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("mine", None)


@pytest.fixture(scope="module")
def recurrent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gru") / "run"
    network = functools.partial(GRU, width=8, memory=4)
    return training.train(out=folder, network=network, learning_rate=0.05, temperature=1, **SMALL)


def test_a_users_network_has_all_that_the_built_in_one_has(command, mine, tmp_path):
    small = shlex.split("--num-envs 16 --rollout 256 --steps 500 --threads 1 --matches 0")
    more = shlex.split("--network mine:Mine@width=8 --league --etiquette --players 3 5 --out run")
    more += ["--teacher", "expert"]
    assert command("ppo", *small, *more)[0] == 0
    config = json.loads((tmp_path / "run/config.json").read_text())
    assert config["network"]["options"] == {"width": 8, "scale": 1.0}
    log = np.genfromtxt(tmp_path / "run/progress.csv", delimiter=",", names=True)
    for loss in ("side_next_hand_loss", "privileged_value_loss", "imitation_loss"):
        assert log[loss][0] > 0
    short = ["--rules", "max_rounds=1", "max_turns=20"]
    for name, *args in (
        ["ppo", "--resume", "run", "--steps", 800],
        ["ppo", *small, "--init", "run", "--opponents", "run", "--out", "next"],
        ["ppo", *small, "--network", "mlp", "--teacher", "run", "--out", "pupil"],
        ["evaluate", "next", "--against", "run", "--matches", 4, *short],
        ["tournament", "run", "pupil", "--matches", 4, *short, "etiquette=true"],
        ["exploit", "run", "--steps", 9, "--matches", 4, *short],
        ["play", "--watch", "--against", "run", *short],
    ):
        status, _, err = command(name, *args)
        assert status == 0, (name, err)
    assert json.loads((tmp_path / "pupil/config.json").read_text())["training"]["teacher"]
    assert (
        np.genfromtxt(tmp_path / "pupil/progress.csv", delimiter=",", names=True)["imitation"][0]
        == 1
    )


def test_a_class_in_a_script_or_a_notebook_is_found_again(command, tmp_path):
    call = f"\nprint(training.load(training.train(out='run', network=Mine, **{SMALL})).history)"
    (tmp_path / "script.py").write_text(MINE + call)
    assert run_python("script.py", cwd=tmp_path).stdout == "3\n"
    status, _, err = command("evaluate", "run")
    assert status == 2 and 'if __name__ == "__main__"' in err
    (tmp_path / "script.py").write_text(MINE)
    assert command("evaluate", "run", "--matches", 4, "--rules", "max_turns=9")[0] == 0
    sys.modules.pop("script")


FAULTS = {
    "logits of shape (2, 130), not (2, 131)": lambda logits, values: (logits[:, 1:], values),
    "values of shape (2, 3), not (2,)": lambda logits, values: (logits, logits[:, :3]),
    "must return (logits, values)": lambda logits, values: logits,
    "NaN or infinity in the logits": lambda logits, values: (logits * torch.nan, values),
    "NaN or infinity in its values": lambda logits, values: (logits, values / 0),
    "no gradient from its logits": lambda logits, values: (logits.detach(), values),
    "no gradient from its values": lambda logits, values: (logits, 0 * values),
    "raised ZeroDivisionError": lambda logits, values: 1 / 0,
}


def faulty(spoil):
    class Faulty(training.Network):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(532, 132)

        def forward(self, choices):
            out = self.layer(choices.observation)
            return spoil(out[:, :131], out[:, 131])

    return Faulty


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_network_is_refused_before_anything_is_written(message, tmp_path):
    with pytest.raises(ValueError, match="The network Faulty") as refusal:
        training.train(out=tmp_path / "run", network=faulty(FAULTS[message]), **SMALL)
    assert message in str(refusal.value) and not any(tmp_path.iterdir())


def test_a_gradient_that_turns_nan_stops_the_run_and_spoils_no_checkpoint(tmp_path):
    late = []

    def spoil(logits, values):
        return logits + ((0 * logits).sqrt() if late else 0), values

    options = SMALL | {"steps": 5000, "save_seconds": 0, "callback": late.append}
    with pytest.raises(ValueError, match="NaN or infinity in its gradient"):
        training.train(out=tmp_path / "run", network=faulty(spoil), **options)
    assert len(late) == 1 and training.load(tmp_path / "run")


class Cued(TrainEnv):
    """Episodes of four decisions. The first shows a cue, and the last is paid for repeating it."""

    moment = -1

    def __init__(self, *args):
        super().__init__(*args)
        self.show(self.now)

    def show(self, step):
        self.now, self.moment = step, (self.moment + 1) % 4
        step.observation[:], step.history[:], step.action_mask[:] = 0, 0, torch.arange(131) < 2
        step.phase[:], step.first[:] = 2, self.moment == 0
        step.observation[:, 260 + self.moment] = 1
        if self.moment == 0:
            self.cue = self.batch.hands()[:, 0].argmax(1) % 2
            step.observation[torch.arange(len(self.cue)), 65 * self.cue] = 1

    def step(self, actions, stall_cost):
        ended, right = torch.full(actions.shape, self.moment == 3), actions == self.cue
        self.results += torch.stack([ended.sum(), (ended * right).sum(), ended.sum() / 2])
        self.show(self.batch.reset())
        return torch.outer(ended * (2.0 * right - 1), torch.tensor([1.0, 0, 0, 0])), ended


@pytest.mark.parametrize(("network", "solves"), [("gru", True), ("mlp", False)])
def test_only_a_memory_solves_a_task_that_needs_one(network, solves, monkeypatch):
    monkeypatch.setattr("training.runs.seating.TrainEnv", Cued)
    monkeypatch.setattr("training.runs.build.rehearse", lambda *_: None)  # `Cued` is not saved
    settings = {"network": f"{network}@width=32,suit_width=16", "num_envs": 64}
    settings |= {"rollout": 512, "minibatch": 128, "learning_rate": 2e-3, "gae_lambda": 0.9}
    log = trained(learner(**settings, entropy=0.1, steps=60_000)).log
    rate = log["wins"][-20:].sum() / log["matches"][-20:].sum()
    assert rate > 0.9 if solves else abs(rate - 0.5) < 0.05


@pytest.mark.parametrize("network", ["gru@width=8", "mine:Mine"])
@pytest.mark.parametrize("unroll", [3, 1000])
def test_the_update_sees_each_seats_decisions_as_they_were_played(mine, network, unroll):
    settings = {"network": network, "league": True, "rules": "max_rounds=2", "unroll": unroll}
    ppo = learner(**SMALL | settings | {"num_envs": 4, "rollout": 500})
    for _ in range(2):  # the second begins with decisions left open by the first
        rollout, seen = collected(ppo), []
        for batch in rollout.minibatches(2):
            assert 2 < len(batch.sizes) <= unroll and batch.choices.state.any()
            assert losses_of(ppo.network, batch, 1e-4, False)[1]["clip_fraction"] == 0
            seen += batch.targets.values.tolist()
        assert set(seen) == set(rollout.values.tolist())
        rollout.carry_over()


class Counting(training.Network):
    """Its value is how many decisions the seat has made, by its notes, and its state follows."""

    notes_size, state_size = 2, 1

    def __init__(self):
        super().__init__()
        self.actor = torch.nn.Linear(532, 131)

    def prepare(self, choices):
        assert choices.notes.is_contiguous()  # as `features.recall` needs them
        choices.notes[choices.slot] += 1
        return {"count": choices.notes[choices.slot, 1]}

    def forward(self, choices):
        assert torch.equal(choices.count, choices.state[:, 0] + 1) and "notes" not in vars(choices)
        return self.actor(choices.observation), choices.count, choices.state + 1


def test_notes_are_each_seats_own_and_begin_again_with_each_match():
    policy, batch = NetworkPolicy(Counting(), "counting", 1, True), Batch(6, 0, **SHORT)
    step, made, matches = batch.reset(), np.zeros(6 * 8), 0
    for _ in range(120):
        made[step.slot] = np.where(step.first, 0, made[step.slot]) + 1
        assert policy.values(step).tolist() == made[step.slot].tolist()
        policy.probabilities(step)
        step = batch.step(batch.suggest("greedy"))
        matches += step.done.sum()
    assert matches > 6


def test_gradients_flow_back_through_time(mine):
    network = learner(**SMALL, network="mine:Mine").network
    observation = torch.rand(5, 532, requires_grad=True)
    given = {"events": torch.zeros(5, 12), "state": torch.zeros(5, 4), "observation": observation}
    choices = training.networks.Inputs(given | {"action_mask": torch.ones(5, 131, dtype=bool)})
    network.unroll(choices, [2, 2, 1])[1][4].backward()
    assert observation.grad.any(axis=1).tolist() == [True, False, True, False, True]


def test_a_memory_never_crosses_games_or_batches(recurrent, monkeypatch):
    policy = training.load(recurrent)

    def totals(seeds):
        batches = [
            Batch(len(s), s, [None, *[policy] * 3], max_rounds=1, max_turns=16) for s in seeds
        ]
        seen = [[batch.reset().observation] for batch in batches]
        for _ in range(25):  # in turns, and through several episodes
            for batch, own in zip(batches, seen, strict=True):
                own.append(batch.step(batch.suggest("greedy")).observation)
        return np.concatenate(seen, axis=1)

    assert_same(totals([[1, 2, 3]]), totals([[1], [2], [3]]))
    options = {"matches": 16, "max_rounds": 1, "max_turns": 20}
    whole = evaluate(policy, **options)
    monkeypatch.setattr("training.evaluation.play.SHARD_MATCHES", 4)
    assert evaluate(policy, threads=2, **options) == whole


def test_a_recurrent_policy_plays_wherever_a_bot_does(recurrent):
    policy = training.load(recurrent)
    assert play(Game(Rules(max_rounds=1, max_turns=20), 0), policy).is_over
    env = gymnasium.make("spoons_env:Spoons-v0", opponents=bots.Pool({policy: 1, "eager": 1}))
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    batch = Batch(4, 0, history=policy.history)
    step = batch.reset()
    for _ in range(8):
        before, chances = policy.values(step), policy.probabilities(step)
        assert_same(policy.values(step), before)
        step = batch.step(chances.argmax(axis=1))
    assert not np.allclose(policy.values(step), training.load(recurrent).values(step))


def test_hidden_cards_change_the_critic_and_never_the_policy():
    ppo = learner(**SMALL, network=f"{ALL_OPTIONS}@critic=hidden,belief_weight=1")
    game = Game(
        hands=[["7S", "KH", "5H"], ["9C", "4H"], ["2C", "5D"], ["TS"]], dealer=3, discard=["7H"]
    )
    ppo.env.arrive_at(ppo.env.batch.reset(start=game.view(0)))
    chances = ppo.players.policies[0].probabilities(ppo.env.now)
    assert abs(chances - chances[0]).max() < 1e-6 < chances[0, actions.play("KH")]
    with torch.no_grad():
        ppo.play_step(ppo.schedules())
    assert len(ppo.rollout.targets.flat()["values"].unique()) > 8
