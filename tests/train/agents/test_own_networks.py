"""A network from a user's own loop: scored live, saved, and trained on."""

import copy
import inspect

import pytest
import torch
from learners import TINY, weights
from torch import nn

import training
from spoons_env import Batch
from training.evaluation import evaluate
from training.networks.gru import GRU
from training.networks.moves import Moves


class Mine(training.Network):
    def __init__(self, width: int = 4, *, scale: float = 1.0):
        super().__init__()
        self.scale = scale
        self.body = nn.Sequential(nn.Linear(532, width), nn.BatchNorm1d(width), nn.Dropout())
        self.out = nn.Linear(width, 132)

    def forward(self, choices):
        self.last = self.scale * self.out(self.body(choices.observation))
        return self.last[:, :-1], self.last[:, -1]


@pytest.mark.parametrize(
    "make", [lambda: Mine(6, scale=3), lambda: GRU(4, 4, memory=2), lambda: Moves(4, memory=True)]
)
def test_a_live_network_scores_as_its_checkpoint_does_and_is_left_as_it_was(make, tmp_path):
    network = make()
    next(network.children()).eval()
    before = copy.deepcopy(network.state_dict()), [each.training for each in network.modules()]
    random_state = torch.get_rng_state()
    live = evaluate(network, matches=8, max_rounds=1, max_turns=40)
    folder = training.save(network, str(tmp_path / "new/saved"))
    saved = evaluate(folder, matches=8, max_rounds=1, max_turns=40)
    assert folder == tmp_path / "new/saved" and live.points_per_round == saved.points_per_round
    torch.testing.assert_close(network.state_dict(), before[0], rtol=0, atol=0)
    assert [each.training for each in network.modules()] == before[1]
    assert torch.equal(torch.get_rng_state(), random_state)


def test_its_budget_is_unknown_unless_the_steps_are_stated(tmp_path):
    def standing(agent):
        score = training.score(agent, "round", sets=1)
        return score.steps, score.within_budget, score.budget_known, score.uses

    network = Mine()
    unknown = training.save(network, tmp_path / "a")
    assert standing(network) == standing(unknown) == (None, None, False, ["unknown"])
    assert standing(training.save(network, tmp_path / "b", steps=1e6)) == (
        1_000_000,
        True,
        True,
        ["unknown"],
    )
    assert standing(training.save(network, tmp_path / "c", steps=1_000_001))[1] is False
    heir = training.train(**TINY, init=unknown, out=tmp_path / "heir")
    assert standing(heir) == (64, None, False, ["shaping", "unknown"])


def test_every_command_takes_it(command, tmp_path, run):
    network = Mine(8)
    training.save(network, "a", temperature=0.5, learn_race=False)
    training.save(Mine(8), "b", temperature=0.5, learn_race=False)
    assert (training.load("a").temperature, training.load("a").random_spoons) == (0.5, True)
    short = ["--rules", "max_rounds=1", "max_turns=20"]
    small = ["--steps", 16, "--num-envs", 8, "--matches", 0]
    for name, *args in (
        ["evaluate", "a", "b", "--across-seeds", "--matches", 4, *short],
        ["evaluate", "a", run, "search@policy=a,samples=1", "--matches", 1],
        ["tournament", "a", "expert", "--matches", 4, *short],
        ["suite", "a", "--tasks", "round", "--sets", 1],
        ["exploit", "a", "--steps", 9, "--matches", 4, *short],
        ["ppo", *small, "--teacher", "a", "--opponents", "b", "--etiquette"],
        ["ppo", *small, "--init", "a", "--learning-rate", 0, "--out", "heir"],
        ["play", "--watch", "--against", "a", *short],
    ):
        status, _, err = command(name, *args)
        assert status == 0 and "not finished" not in err, (name, err)
    assert torch.equal(weights(training.load("heir").network), weights(network))
    assert "--init" in command("ppo", "--resume", "a")[2]


def test_it_writes_over_nothing_but_its_own_earlier_save(run, tmp_path):
    network, folder = Mine(), tmp_path / "latest"
    training.save(network, folder)
    network.out.bias.data += 1
    step = Batch(4, 0).reset()
    before = training.load(folder).values(step)
    assert training.load(training.save(network, folder)).values(step) == pytest.approx(before + 1)
    for other, place in ((Mine(), folder), (network, run)):
        with pytest.raises(ValueError, match="exists already"):
            training.save(other, place)


def test_what_would_not_load_as_it_is_is_refused(tmp_path):
    rescaled, grown, broken = Mine(), Mine(), Mine()
    rescaled.scale = 5
    grown.extra = nn.Linear(1, 1)
    broken.out.bias.data[0] = torch.nan
    for network, cause in (
        (rescaled, "would play differently"),
        (grown, "would play differently"),
        (broken, "NaN"),
        (Mine(scale=torch.ones(132)), "option scale"),
        (Mine, "an instance"),
    ):
        with pytest.raises(ValueError, match=cause):
            training.save(network, tmp_path / "saved")
    assert not any(tmp_path.iterdir())


def test_a_subclass_keeps_the_signature_of_its_constructor():
    class Inherits(Mine):
        pass

    assert list(inspect.signature(Inherits).parameters) == ["width", "scale"]
