"""Training on each device that this machine has. `make gpu` runs these where there is a GPU."""

import copy
import threading

import numpy as np
import pytest
import torch

import training
from training.evaluation import evaluate
from training.learner.assembly import assemble
from training.learner.collection import Order
from training.learner.resolving import resolve
from training.learner.update import losses_of
from training.sweep.trials import trial_resources

GPUS = ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
SMALL = {"num_envs": 16, "rollout": 256, "minibatch": 10_000, "etiquette": True}
NETWORKS = ["moves@width=8,critic=hidden,belief_weight=1", "mlp@width=8", "gru@width=8"]


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_gives_the_losses_and_gradients_of_the_cpu(device, network):
    model = assemble(*resolve(SMALL | {"network": network, "device": device}))[0]
    model.collector.begin(Order(256, True, 0), model.network, 0)
    model.collector.fill(threading.Event())
    rollout, found = model.collector.take()[0], []
    for place in ("cpu", device):
        twin = copy.deepcopy(model.network).to(place)
        (batch,) = rollout.minibatches(np.random.default_rng(0), place)
        total = sum(losses_of(twin, batch, 0.2)[0].values())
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


@pytest.mark.parametrize(
    ("machines", "share"), [([(16, 4)], 0.25), ([(6, 2), (2, 2)], 0.3333), ([(8, 1), (8, 0)], 0)]
)
def test_a_sweep_asks_for_the_share_of_a_gpu_that_keeps_every_core_busy(machines, share):
    nodes = [{"Alive": True, "Resources": {"CPU": cpus, "GPU": gpus}} for cpus, gpus in machines]
    assert trial_resources(nodes).get("GPU", 0) == share
