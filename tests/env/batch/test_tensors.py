"""`out=`, and each device beside NumPy. The device "simulated" runs the GPU's code on the CPU."""

import copy
import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import simulated_gpu
import torch
from helpers import assert_same, in_every_phase, run_python

from spoons_env import Batch, IllegalAction, Rules, Trajectories, actions, bots
from spoons_env._compile import cached_text
from spoons_env.batch.gpu import cuda, driver

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
GPUS = ["simulated", pytest.param("cuda", marks=needs_a_gpu)]
on_gpus = pytest.mark.parametrize("device", GPUS, indirect=True)
on_devices = pytest.mark.parametrize("device", ["cpu", *GPUS], indirect=True)
everywhere = pytest.mark.parametrize("device", [None, "cpu", *GPUS], indirect=True)
TABLE = [None, "regulars", None, "greedy", "expert", "eager", None, "random"]

IN_TURNS = bots.Switching(["eager", bots.Member({"hold:8": 9}, "up")], every=1)
OWN_BOTS = [bots.make("expert", slip=0.5), bots.Pool({IN_TURNS: 2, "greedy": 1})]


@pytest.fixture
def device(request, monkeypatch):
    if request.param == "simulated":
        simulated_gpu.install(monkeypatch)
        return "cuda"
    return request.param


def plain(value):
    """As NumPy arrays of its own."""
    if hasattr(value, "observation"):
        return {name: plain(array) for name, array in vars(value).items()} | {
            "slot": plain(value.slot)
        }
    return value.cpu().numpy().copy() if torch.is_tensor(value) else value.copy()


def played(batch, step, steps, adviser="regulars"):
    """All that the batch gives on the way, and its games at the end."""
    seen = [plain(step)]
    for _ in range(steps):
        chosen = batch.suggest(adviser)
        seen += [plain(chosen), plain(batch.step(chosen)), plain(batch.hands())]
    return [*seen, batch.save()]


def scribble(step):
    for array in vars(step).values():
        array[...] = 1


@on_devices
@pytest.mark.parametrize("etiquette", [False, True])
@pytest.mark.parametrize("players", range(3, 9))
def test_a_seed_gives_the_same_games_on_every_device(device, players, etiquette):
    options = {"num_players": players, "etiquette": etiquette, "target_score": 70}
    options |= {"reward": ("win", "points", "shaped")[players % 3], "history": players % 2 * 9}
    ours, usual = (Batch(37, 5, TABLE[:players], device=d, **options) for d in (device, None))
    expected = played(usual, usual.reset(), 120)
    assert_same(played(ours, ours.reset(), 120), expected)
    assert sum(step["done"].sum() for step in expected[2::3]) > 5


@on_gpus
@pytest.mark.parametrize("adviser", [*bots.NAMES[:-1], *bots.POOLS, *OWN_BOTS])
def test_every_rule_bot_and_rule_option_is_the_same_on_a_gpu(device, adviser):
    rules = [Rules(race_only=True), Rules(reshuffle=False, etiquette=True), Rules(max_turns=9)]
    lineups = [[None] * 8, [adviser] * 8, TABLE] * 3
    options = {"rules": sorted(rules * 3, key=repr), "num_players": [3, 6, 8], "max_rounds": 3}
    options |= {"restart": adviser != "eager", "random_spoons": np.arange(8) < 2}
    ours, usual = (Batch(9, 1, lineups, device=d, **options) for d in (device, None))
    assert_same(*(played(each, each.reset(), 150, adviser) for each in (ours, usual)))


@on_devices
def test_a_batch_starts_from_any_position_on_any_device(device):
    for phase, game in in_every_phase().items():
        for start in (game, game.view(0)) if phase != "over" else ():
            pair = [Batch(3, 0, history=4, rules=game.rules, device=d) for d in (device, None)]
            assert_same(*(played(each, each.reset(start=start), 3) for each in pair))
            assert pair[0].game(2).reveal() == pair[1].game(2).reveal()
            assert_same(*(plain(each.reset()) for each in pair))


@on_devices
def test_a_save_opens_on_the_other_device_and_a_copy_plays_on_alike(device):
    options = {"players": TABLE, "history": 2, "num_players": [4, 8], "reward": "shaped"}
    ours, usual = (Batch(20, seed, device=d, **options) for seed, d in enumerate([device, None]))
    for source, target in ((ours, usual), (usual, ours)):
        step = target.restore(played(source, source.reset(), 20)[-1])
        copies = copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))
        expected = played(target, step, 20)
        for each in (source, *copies):
            assert_same(played(each, step, 20), expected)


@on_devices
@pytest.mark.parametrize("seeds", [None, [4, 4, 5]])
def test_a_branch_is_the_same_on_every_device(device, seeds):
    options = {"players": TABLE, "history": 2, "num_players": [4, 8], "target_score": 70}
    ours, usual = (Batch(9, 0, device=d, **options) for d in (device, None))
    assert_same(*(played(each, each.reset(), 20) for each in (ours, usual)))
    rows = torch.tensor([8, 2, 2], device=ours.lineups().device)
    branch, step = ours.branch(rows, seeds and torch.tensor(seeds))
    assert step.observation.device == rows.device
    assert_same(played(branch, step, 40), played(*usual.branch([8, 2, 2], seeds), 40))
    assert ours.save() == usual.save()


@everywhere
def test_out_is_written_over_whatever_it_holds(device):
    options = {"players": TABLE[:4], "history": 3, "max_rounds": 1, "device": device}
    ours, twin = Batch(130, 0, num_threads=2, **options), Batch(130, 0, **options)
    step, fresh = ours.reset(), twin.reset()
    arrays = dict(vars(step))
    for _ in range(40):
        scribble(step)
        assert ours.step(ours.suggest("eager"), out=step) is step
        kept, before, fresh = fresh, plain(fresh), twin.step(twin.suggest("eager"))
        assert_same((plain(step), plain(kept)), (plain(fresh), before))
    assert all(array is arrays[name] for name, array in vars(step).items())


def test_out_serves_policies_that_are_asked_in_python():
    pair = [Batch(8, 0, [None, "master", "baseline", "champion"], device=d) for d in ("cpu", None)]
    step, _ = (each.reset() for each in pair)
    for _ in range(30):
        scribble(step)
        pair[0].step(pair[0].suggest("master"), out=step)
        assert_same(plain(step), plain(pair[1].step(pair[1].suggest("master"))))


@on_devices
def test_a_step_can_go_straight_into_a_rollouts_buffer(device):
    ours, usual = Batch(5, 0, device=device), Batch(5, 0)
    step, _ = ours.reset(), usual.reset()
    assert step.action_mask.dtype == torch.bool
    rollout = step.observation.new_empty(4, *step.observation.shape)
    for row in rollout:
        ours.step(ours.suggest("eager"), out=replace(step, observation=row))
    assert_same(plain(rollout), [usual.step(usual.suggest("eager")).observation for _ in rollout])


@everywhere
def test_an_out_that_does_not_fit_is_refused_and_changes_nothing(device):
    batch = Batch(4, 0, device=device)
    step, before = batch.reset(), batch.save()
    others = [Batch(5, device=device), Batch(4, num_players=5, device=device)]
    others += [Batch(4, history=1, device=device), Batch(4, device=None if device else "cpu")]
    wrong = [*(each.reset() for each in others), vars(step), replace(step, done=None)]
    wrong += [replace(step, seat=step.rounds), replace(step, scores=step.scores.T)]
    if device:
        wrong.append(replace(step, rewards=step.rewards.clone().requires_grad_()))
    else:
        wrong.append(replace(step, seat=np.frombuffer(bytes(32), np.int64)))
    for out in wrong:
        with pytest.raises(ValueError, match=r"out(\.\w+)? must be"):
            batch.step(plain(step.action_mask).argmax(axis=1), out=out)
    assert batch.save() == before


@on_devices
def test_autograd_notices_an_input_that_was_written_over(device):
    batch = Batch(4, 0, device=device)
    step = batch.reset()
    loss = (step.rewards * torch.ones_like(step.rewards, requires_grad=True)).sum()
    batch.step(batch.suggest("eager"), out=step)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@on_devices
def test_bad_actions_are_refused_and_change_nothing(device):
    batch = Batch(4, 0, device=device)
    step = batch.reset()
    good, before = batch.suggest("greedy"), (plain(step), batch.save())
    illegal = [torch.cat([good[:3], good.new_tensor([a])]) for a in (actions.RAZZ, 131, -1)]
    for bad in (*illegal, good[:3], good[:, None], good.float(), good > 0, None, [0.5] * 4):
        with pytest.raises(ValueError, match=r"whole number|Game 3: Seat \d may not"):
            batch.step(bad, out=step)
        assert_same((plain(step), batch.save()), before)
    for form in (good.int(), good.tolist(), plain(good), good.repeat_interleave(2)[::2]):
        assert_same(plain(copy.deepcopy(batch).step(form)), plain(copy.deepcopy(batch).step(good)))


@on_gpus
def test_without_waiting_an_illegal_action_halts_the_games_until_it_is_raised(device):
    batch = Batch(4, 0, device=device)
    step = batch.reset()
    good, before = batch.suggest("greedy"), (plain(step), batch.save())
    bad = torch.where(torch.arange(4, device=good.device) == 2, actions.RAZZ, good)

    def step_on():
        for _ in range(1000):
            batch.step(good, out=step, wait=False)

    for later in (batch.wait, batch.save, batch.reset, lambda: batch.step(good), step_on):
        batch.step(bad, out=step, wait=False)
        with pytest.raises(IllegalAction, match=r"Game 2: Seat \d may not take action 128"):
            later()
        assert_same((plain(step), batch.save()), before)
    twin = copy.deepcopy(batch)
    assert_same(plain(batch.step(good, wait=False)), plain(twin.step(good)))


@needs_a_gpu
def test_a_cuda_graph_captures_the_step():
    ours, usual = (Batch(300, 0, TABLE[:4], device=d, reward="shaped") for d in ("cuda", None))
    step, graph = ours.reset(), torch.cuda.CUDAGraph()
    ours.suggest("greedy")
    with torch.cuda.graph(graph):
        ours.step(ours.suggest("greedy"), out=step, wait=False)
    for seed in (1, 2):
        ours.reset(seed), usual.reset(seed)
        for _ in range(50):
            graph.replay()
            assert_same(plain(step), plain(usual.step(usual.suggest("greedy"))))


@on_gpus
def test_what_cannot_run_on_a_gpu_is_refused_by_name(device):
    mine = type("Mine", (), {"act": lambda *_: 0})()
    batch = Batch(2, device=device)
    batch.reset()
    cases = {"search": "search", "champion": bots.Pool({"expert": 1, "champion": 1}), "Mine": mine}
    for name, policy in cases.items():
        with pytest.raises(ValueError, match=f"'{name}' cannot run on a GPU"):
            Batch(2, players=[None, policy, None, None], device=device)
        with pytest.raises(ValueError, match=f"'{name}' cannot run on a GPU"):
            batch.suggest(policy)
    with pytest.raises(ValueError, match="records=True cannot"):
        Batch(2, records=True, device=device)


@pytest.mark.parametrize(
    ("name", "cause"), [("mps", "must be"), (0, "must be"), ("cuda:99", "finds none|no cuda:99")]
)
def test_a_device_that_is_not_there_is_named(name, cause):
    with pytest.raises(ValueError, match=cause):
        Batch(2, device=name)


def test_a_device_without_torch_says_what_to_install():
    code = (
        "import sys; sys.modules['torch'] = None; import spoons_env as s; s.Batch(1, device='cpu')"
    )
    assert "A device needs PyTorch" in run_python("-c", code).stderr


def test_a_gpu_that_plays_other_games_is_refused(monkeypatch):
    simulated_gpu.install(monkeypatch)
    launch = driver.launch
    monkeypatch.setattr(
        driver, "launch", lambda f, d, rows, *rest: launch(f, d, rows - (f is cuda._step), *rest)
    )
    monkeypatch.setattr(cuda, "_check_against_the_cpu", cuda._check_against_the_cpu.__wrapped__)
    with pytest.raises(RuntimeError, match="came out differently"):
        Batch(2, device="cuda")


def test_trajectories_take_tensors_but_not_a_step_that_was_written_over():
    batch, trajectories = Batch(4, 0, device="cpu"), Trajectories(4)
    first, step = batch.reset(), batch.step(chosen := batch.suggest("eager"))
    trajectories.add(first, chosen, step)
    with pytest.raises(ValueError, match="written over"):
        trajectories.add(step, chosen := batch.suggest("eager"), batch.step(chosen, out=step))


@pytest.fixture
def every_ptx(monkeypatch):
    simulated_gpu.install(monkeypatch)
    return simulated_gpu.every_ptx()


def test_the_ptx_calls_nothing_and_rounds_as_a_cpu_does(every_ptx):
    assert every_ptx.keys() == {"_check", "_step", "_suggest", "_count_cards"}
    assert "sqrt.rn.f64" in every_ptx["_step"]
    for text in every_ptx.values():
        assert ".entry each_row" in text and not re.search(r"\.extern|\.func|\.local", text)
        # Without a rounding mode, the assembler may fuse or approximate these.
        assert not re.search(r"\bfma\.|\b(add|sub|mul|div|rcp|sqrt)\.(f\d|approx|full)", text)


def test_the_ptx_is_cached_and_a_damaged_copy_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    texts = iter([os.urandom(9000).hex(), "second"])

    def get():
        return cached_text(cuda._check, "ptx", texts.__next__)

    assert get() == get() != "second"
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(path.read_bytes()[:1000] + bytes(4096) + path.read_bytes()[5096:])
    assert get() == get() == "second"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="NVIDIA's package is for Linux")
@pytest.mark.parametrize("gpu", ["sm_75", "sm_90", "sm_120"])
def test_nvidias_assembler_takes_the_ptx_and_spills_nothing(every_ptx, gpu, tmp_path):
    (ptxas,) = (
        file.locate() for file in metadata.files("nvidia-cuda-nvcc") if file.name == "ptxas"
    )
    for name, text in every_ptx.items():
        Path(source := tmp_path / f"{name}.ptx").write_text(text)
        command = [ptxas, "--verbose", f"--gpu-name={gpu}", source, "-o", tmp_path / "out"]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert said.count("Function properties") == 1, said
        assert "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in said


@pytest.mark.parametrize("name", ["baseline", "master"])
def test_a_shipped_network_takes_a_step_of_tensors(name):
    steps = [Batch(6, 0, history=128, device=device).reset() for device in ("cpu", None)]
    assert_same(*([bots.make(name).probabilities(s), bots.make(name).values(s)] for s in steps))
