"""One run in two processes on this machine's loopback address."""

import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import torch
from learners import steps_saved

from training.agents import checkpoints
from training.agents.config import read_config

MINE = """
import os, torch
from training.networks.gru import GRU

class Mine(GRU):
    def after_update(self, row):  # each process notes its own weights
        with open(f"rank{os.environ.get('RANK')}.txt", "a") as file:
            print(row["steps"], sum(each.sum().item() for each in self.parameters()), file=file)
"""
FLAGS = "--network mine:Mine@width=8,memory=4 --league --num-envs 9 --rollout 128 --minibatch 32"
FLAGS += " --steps 5000 --save-seconds 0 --matches 4 --rules max_rounds=1"


def start(folder, *flags):
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port"
    command = [sys.executable, *torchrun.split(), str(free_port()), "-m", "training.ppo", *flags]
    variables, pipe = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, env=variables, stdout=pipe, stderr=pipe, text=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_share_a_run_that_survives_a_kill(command, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    out, err = start(tmp_path, *FLAGS.split(), "--out", "whole").communicate()
    assert err.count("in 2 processes") == err.count("Saved in") == 1, err
    assert out.count("greedy") == 1
    first, second = (np.loadtxt(tmp_path / f"rank{rank}.txt")[-30:] for rank in (0, 1))
    assert (first == second).all() and 128 <= np.median(np.diff(first[:, 0])) < 140

    run, cut = start(tmp_path, *FLAGS.split(), "--out", "cut"), tmp_path / "cut"
    try:
        while not (cut / "config.json").exists() or read_config(cut).steps < 500:
            assert run.poll() is None
            time.sleep(0.01)
        psutil.Process(run.pid).children()[-1].send_signal(signal.SIGKILL)
        run.communicate(timeout=60)
    finally:
        run.terminate()
    assert run.returncode and not read_config(cut).finished
    run, steps = start(tmp_path, *FLAGS.split(), "--out", "cut"), read_config(cut).steps
    while read_config(cut).steps == steps:
        assert run.poll() is None
        time.sleep(0.01)
    for each in [*psutil.Process(run.pid).children(), run]:  # as a scheduler does
        each.terminate()
    assert "The last checkpoint is whole" in run.communicate(timeout=60)[1]
    assert read_config(cut).steps == steps_saved(cut) > steps
    assert "Saved in" in start(tmp_path, "--resume", "cut", "--matches", "0").communicate()[1]
    weights = [(tmp_path / name / "policy.safetensors").read_bytes() for name in ("whole", "cut")]
    assert weights[0] == weights[1]

    monkeypatch.syspath_prepend(tmp_path)
    status, _, err = command("ppo", "--resume", "cut", "--steps", 5500, "--matches", 0)
    sys.modules.pop("mine")
    assert status == 0 and "new ones are dealt" in err


WITH_AN_ENCODER = """
import torch, training

class Mine(training.Network):
    def __init__(self):
        super().__init__()
        self.encoder, self.out = torch.nn.Linear(532, 64), torch.nn.Linear(8, 132)
        self.conv = torch.nn.Conv2d(4, 8, 3).to(memory_format=LAYOUT)

    def forward(self, choices):
        with torch.no_grad():
            encoded = self.encoder(choices.observation).view(-1, 4, 4, 4)
        out = self.out(self.conv(encoded).mean((2, 3)))
        return out[:, :-1], out[:, -1]
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_leave_unused_weights_alone_and_mind_the_others_layout(tmp_path):
    found = {}
    for layout in ("channels_last", "contiguous_format"):
        (tmp_path / f"{layout}.py").write_text(WITH_AN_ENCODER.replace("LAYOUT", f"torch.{layout}"))
        flags = f"--network {layout}:Mine --num-envs 8 --rollout 64 --steps 256 --keep-steps 64"
        _, err = start(
            tmp_path, *flags.split(), "--matches=0", "--out", f"{layout}-run"
        ).communicate()
        assert "Saved in" in err, err
        early, found[layout] = (
            checkpoints.read_tensors(tmp_path / f"{layout}-run/steps-{steps}/policy.safetensors")
            for steps in (64, 256)
        )
        assert torch.equal(early["encoder.weight"], found[layout]["encoder.weight"])
        assert not torch.equal(early["conv.weight"], found[layout]["conv.weight"])
    torch.testing.assert_close(*found.values(), atol=1e-4, rtol=0)
