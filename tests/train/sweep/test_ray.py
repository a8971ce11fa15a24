"""On a local Ray, and on a real cluster of two nodes on this machine's loopback addresses."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import DATA, run_python

from training.cluster import private_environment

# The first worker to use it is killed outright, in the middle of its shard.
DOOMED = """
import os, signal

class Doomed:
    choices = 0

    def probabilities(self, choices):
        self.choices += 1
        if self.choices == 20 and os.path.exists({fuse!r}):
            try:
                os.remove({fuse!r})
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        return choices.action_mask * ([50] * 52 + [1] * 79)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    port, logs, nodes = free_port(), tmp_path_factory.mktemp("ray"), []
    start = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1"]
    start += [
        "--disable-usage-stats",
        "--object-store-memory=100000000",
    ]
    roles = (
        ["--head", f"--port={port}", "--include-dashboard=false"],
        [f"--address=127.0.0.2:{port}"],
    )
    with private_environment() as private, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", private["RAY_AUTH_TOKEN"])
        try:
            for number, role in enumerate(roles):
                ports = [
                    # Not 127.0.0.1, which Ray replaces with an outward address.
                    f"--node-ip-address=127.0.0.{2 + number}",
                    f"--min-worker-port={21000 + 500 * number}",
                    f"--max-worker-port={21400 + 500 * number}",
                ]
                with (log := logs / f"{number}.log").open("w") as file:
                    environment = os.environ | private | {"PYTHONUNBUFFERED": "1"}
                    nodes.append(
                        subprocess.Popen(
                            [*start, *role, *ports],
                            env=environment,
                            cwd=logs,
                            stdout=file,
                            stderr=file,
                            start_new_session=True,
                        )
                    )
                while "runtime started" not in log.read_text():
                    assert nodes[-1].poll() is None, log.read_text()
                    time.sleep(0.2)
            yield f"127.0.0.2:{port}"
        finally:
            for node in nodes:
                with suppress(ProcessLookupError):
                    os.killpg(node.pid, signal.SIGKILL)
                node.wait()


def results(folder, *args):
    done = run_python("-m", *args, "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_evaluation_is_the_same_on_ray_even_if_a_worker_is_killed(address, tmp_path):
    fuse = tmp_path / "fuse"
    (tmp_path / "doomed.py").write_text(DOOMED.format(fuse=str(fuse)))
    args = "training.evaluate", "doomed:Doomed", "baseline", "--matches", 1100
    local = results(tmp_path, *args)
    fuse.touch()
    assert results(tmp_path, *args, "--ray", address) == local
    assert not fuse.exists() and local["results"][0]["matches"] == 1100


@pytest.mark.slow
def test_a_tournament_is_the_same_on_ray(address, tmp_path):
    args = "training.tournament", "eager", "greedy", "expert", "--matches", 3000
    assert results(tmp_path, *args, "--ray", address) == results(tmp_path, *args)


@pytest.mark.slow
def test_a_sweep_stops_poor_settings_and_resumes_after_a_kill(address, tmp_path):
    vary = "imitation=1,0 learning-rate=0.01,0 num-envs=64 rollout=1024 minibatch=256 width=16"
    args = f"--vary {vary} --seeds 2 --steps 16000 --stages 2 --matches 60 --against eager --out s"
    command = [sys.executable, "-m", "training.sweep", *args.split(), "--ray", address]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as first:
        while not (tmp_path / "s/trial-00000/seed-1/config.json").exists():
            assert first.poll() is None
            time.sleep(0.1)
        first.kill()
    rows = results(tmp_path, "training.sweep", "--resume", "s", "--ray", address)["results"]
    assert len(rows) == 4 and (rows[0]["stages"], rows[-1]["stages"]) == (2, 1)
    assert rows[0]["setting"]["learning_rate"] == 0.01 and (tmp_path / "s/curves.png").exists()


@pytest.mark.parametrize("version", [1, 2, 3, 4])
@pytest.mark.slow
def test_a_stored_sweep_goes_on(tmp_path, version):
    folder = shutil.copytree(DATA / f"sweep-format-{version}", tmp_path / "s")
    trial = folder / "trial-00000/trial.json"
    whole = json.loads(trial.read_text())
    trial.write_text(json.dumps(whole | {"win_rates": whole["win_rates"][:1]}))  # as if cut off
    (row,) = results(tmp_path, "training.sweep", "--resume", "s", "--ray", "local")["results"]
    assert row["stages"] == 2 and json.loads(trial.read_text())["setting"] == whole["setting"]
    assert json.loads(trial.read_text())["win_rates"] == whole["win_rates"]


@pytest.mark.slow
def test_a_sweep_starts_its_own_ray_and_trains_a_users_network(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from training.networks.mlp import MLP\nclass Mine(MLP): pass"
    )
    args = "--network mine:Mine@width=8 --vary num-envs=8 --rules max_rounds=1 --steps 99 --seeds 1"
    more = "--stages 1", "--matches 8", "--out s", "--ray local"
    (row,) = results(tmp_path, "training.sweep", *" ".join([args, *more]).split())["results"]
    config = json.loads((tmp_path / "s/trial-00000/seed-0/config.json").read_text())
    assert config["network"]["class"] == "mine:Mine" and row["rules"]["max_rounds"] == 1


@pytest.mark.parametrize("vary", ["lerning-rate=1", "epochs=0,1", "epochs=3:1", "entropy=0:1:log"])
def test_a_wrong_search_space_is_refused_before_any_work(command, tmp_path, vary):
    status, _, err = command("sweep", "--vary", vary)
    assert status == 2 and "Error" in err and not any(tmp_path.iterdir())
