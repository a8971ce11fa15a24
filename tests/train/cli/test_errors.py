"""An error names its true cause."""

import os
import platform
import shutil
import sys
from unittest import mock

import pytest
import torch
from learners import edit_config

from training._common import machine
from training.learner.env import TrainEnv
from training.learner.team import Team
from training.networks import devices
from training.runs import distributed

OPENS = """
import training

class Network(training.Network):
    def __init__(self):
        open("table.npy")

class Policy:
    def __init__(self):
        open("table.npy")

    def act(self, view, rng): ...
"""


@pytest.mark.parametrize(
    "args", ["ppo --network opens:Network", "evaluate opens:Policy", "evaluate opens_early:Policy"]
)
def test_a_missing_file_is_named(args, command, tmp_path, monkeypatch):
    (tmp_path / "opens.py").write_text(OPENS)
    (tmp_path / "opens_early.py").write_text('open("table.npy")')
    monkeypatch.syspath_prepend(tmp_path)
    status, _, err = command(*args.split())
    sys.modules.pop("opens", None)
    assert status == 2 and "FileNotFoundError" in err and "table.npy" in err


def test_a_module_inside_a_checkpoint_is_asked_for_in_the_current_folder(run, command, tmp_path):
    (run / "inside.py").write_text("from training.networks.mlp import MLP as Mine")
    network = {"class": "inside:Mine", "options": {"width": 4, "suit_width": 4}}
    edit_config(run, network=network | {"temperature": 1, "learn_race": False})
    status, _, err = command("evaluate", run, "--matches", 4)
    assert status == 2 and f"in the current folder, {os.getcwd()}," in err
    shutil.move(run / "inside.py", tmp_path)
    with mock.patch.object(sys, "path", [*sys.path]):
        assert command("evaluate", run, "--matches", 4)[0] == 0
    sys.modules.pop("inside")


def test_another_fault_of_memory_is_not_called_a_lack_of_it(command, monkeypatch):
    error = RuntimeError("CUDA error: an illegal memory access was encountered")
    monkeypatch.setattr(TrainEnv, "step", mock.Mock(side_effect=error))
    with pytest.raises(RuntimeError, match="illegal memory access"):
        command("ppo", "--network", "mlp")
    assert machine.is_out_of_memory(torch.OutOfMemoryError("CUDA"))


@pytest.fixture
def full_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    full = torch.OutOfMemoryError("CUDA out of memory.\nTried to allocate")
    monkeypatch.setattr(torch.cuda, "device", mock.Mock(side_effect=full))


def test_a_gpu_that_cannot_be_used_is_passed_over_or_refused_with_its_cause(full_gpu):
    with pytest.warns(UserWarning, match=r"CUDA out of memory.\), so the CPU is"):
        assert devices.pick_device("auto") == torch.device("cpu")
    with pytest.raises(ValueError, match="CUDA out of memory"):
        devices.pick_device("cuda")


def test_a_drivers_fault_leaves_the_games_on_the_cpu(monkeypatch):
    monkeypatch.setattr(devices, "Batch", mock.Mock(side_effect=RuntimeError("the driver failed")))
    with pytest.warns(UserWarning, match="the driver failed"):
        assert not devices.steps_games(torch.device("cuda"))


def test_each_process_probes_its_own_gpu_and_no_two_share_one(monkeypatch):
    probed, team = [], Team(torch.device("cpu"))
    monkeypatch.setattr(os, "environ", os.environ | {"LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2"})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(distributed, "fault_of", probed.append)
    for name in ("auto", "cuda"):
        assert distributed._own_device(name, team) == torch.device("cuda:1")
    assert probed == ["cuda:1"] * 2
    with pytest.raises(ValueError, match="cannot all use cuda:1"):
        distributed._own_device("cuda:1", team)


def test_only_linux_is_asked_for_its_c_library(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(platform, "libc_ver", asked := mock.Mock(side_effect=OSError))
    machine.keep_freed_memory()
    assert not asked.called


def test_a_table_of_the_wrong_size_blames_the_flag_that_made_it(command):
    status, _, err = command("play", "--watch", "--against", "expert", "greedy")
    assert status == 2 and "--against fills a table of 2" in err and "--players" not in err
