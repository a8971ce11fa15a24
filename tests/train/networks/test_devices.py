"""Training on each device that this machine has. `make gpu` runs these where there is a GPU."""

import copy

import pytest
import torch
from learners import ALL_OPTIONS, collected, learner, trained

import training
from training.evaluation import evaluate
from training.learner.loss import losses_of
from training.learner.rollout import Minibatch
from training.networks import Inputs
from training.networks.devices import fault_of
from training.sweep.trials import trial_resources

CUDA = ["cuda"] * torch.cuda.is_available()  # the only GPU that a batch runs on
GPUS = CUDA + ["mps"] * (fault_of("mps") is None)  # some Macs report one that cannot allocate
SMALL = {"num_envs": 16, "rollout": 256, "minibatch": 10_000, "etiquette": True}
NETWORKS = [f"{ALL_OPTIONS}@width=8,critic=hidden,belief_weight=1", "mlp@width=8", "gru@width=8"]


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_gives_the_losses_and_gradients_of_the_cpu(device, network):
    ppo, found = learner(device, **SMALL, network=network, teacher="expert"), []
    (batch,) = collected(ppo).minibatches(1)
    for place in ("cpu", device):
        twin = copy.deepcopy(ppo.network).to(place).train()
        moved = Minibatch(*(Inputs(vars(each), place) for each in batch[:2]), batch.sizes)
        total = sum(losses_of(twin, moved, 0.2, True)[0].values())
        total.backward()
        found.append([total.detach().cpu(), *(each.grad.cpu() for each in twin.parameters())])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("device", ["cpu", *GPUS])
def test_a_league_resumes_and_leaves_the_devices_random_state_alone(device, tmp_path):
    state = (torch if device == "cpu" else torch.get_device_module(device)).get_rng_state
    before, options = state(), SMALL | {"network": NETWORKS[-1], "league": True, "threads": 2}
    run = training.train(out=tmp_path / "run", device=device, steps=600, **options)
    training.train(resume=run, steps=1200)
    training.train(resume=run, steps=1800, device="cpu")
    assert evaluate(run, matches=4, max_rounds=1).steps >= 1800 and torch.equal(state(), before)


@pytest.mark.skipif("cuda" not in GPUS, reason="there is no GPU")
def test_the_games_join_the_network_on_a_gpu_unless_something_needs_the_cpu():
    def games_on(**settings):
        return trained(learner("cuda", **SMALL, steps=600, **settings)).env.now.seat.device.type

    assert games_on(network="mlp", league=True, teacher="expert", opponents="regulars") == "cuda"
    assert games_on(network="moves") == games_on(network="mlp", opponents="champion") == "cpu"


@pytest.mark.parametrize("device", ["auto", *CUDA])
def test_evaluation_on_a_device_plays_the_same_deals(device, tmp_path):
    options = {"network": "mlp@width=8", "learn_race": True, "steps": 600, "progress": False}
    network = training.load(training.train(out=tmp_path / "run", **SMALL, **options))
    options = {"matches": 120, "mode": "greedy", "max_rounds": 2, "max_turns": 60}
    ours, usual = (evaluate(network, "regulars", device=d, **options) for d in (device, "cpu"))
    assert (ours.to_frame().points == usual.to_frame().points).mean() > 0.95
    assert all(each.is_cpu for each in network.network.parameters())


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", *CUDA])
def test_a_compiled_run_learns_what_a_plain_one_does(device):
    options = SMALL | {"network": "mlp@width=8", "steps": 512}
    plain, compiled = (trained(learner(device, **options, compile=c)).log for c in (False, True))
    assert compiled["loss"] == pytest.approx(plain["loss"], abs=1e-3)


@pytest.mark.parametrize(
    ("machines", "share"), [([(16, 4)], 0.25), ([(6, 2), (2, 2)], 0.3333), ([(8, 1), (8, 0)], 0)]
)
def test_a_sweep_asks_for_the_share_of_a_gpu_that_keeps_every_core_busy(machines, share):
    nodes = [{"Alive": True, "Resources": {"CPU": cpus, "GPU": gpus}} for cpus, gpus in machines]
    assert trial_resources(nodes).get("GPU", 0) == share
