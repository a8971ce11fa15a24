"""Running under a scheduler, from a notebook, and in a user's own project."""

import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from helpers import ROOT, needs_unix, run_python
from learners import TINY, TINY_MLP, progress, weights

import training
from spoons_env.__main__ import COMMANDS
from tools.packaging_hooks import for_an_index
from training._common.machine import cores
from training.agents.config import read_config
from training.learner.loop import PPO

FLAGS = "--network mlp@width=4,suit_width=4 --steps 200 --num-envs 8 --rollout 32 --matches 4"
FLAGS = [*FLAGS.split(), "--rules", "max_rounds=1", "max_turns=30"]


@needs_unix
@pytest.mark.parametrize("names", ["SIGUSR1", "SIGUSR2 SIGTERM", "SIGTERM SIGTERM"])
def test_a_job_is_saved_at_a_signal_and_the_same_command_goes_on(names, command, monkeypatch):
    def signalled(ppo, iterate=PPO.iterate):
        if ppo.settings.steps == 200 and len(ppo.log) == 2:  # not the rehearsal's
            for name in names.split():
                signal.raise_signal(getattr(signal, name))
        return iterate(ppo)

    with monkeypatch.context() as patch:
        patch.setattr(PPO, "iterate", signalled)
        assert command("ppo", *FLAGS, "--out", "run")[0] == 130
    stopped_at = training.load("run").origin.steps
    status, out, err = command("ppo", *FLAGS, "--out", "run", "--save-seconds", 5)
    assert status == 0 and 0 < stopped_at < 200 and f"from step {stopped_at}" in err
    assert command("ppo", *FLAGS, "--out", "whole")[0] == 0
    assert torch.equal(*(weights(training.load(each).network) for each in ("run", "whole")))
    status, again, err = command("ppo", *FLAGS, "--out", "run")
    assert status == 0 and "has finished already" in err and again == out


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seed": 1}, "--seed 0, and not 1"),
        ({"steps": 128}, "--steps 64, and not 128"),
        ({"task": None}, "--task round, and not None"),
        ({"network": "mlp@width=8,suit_width=4"}, "--network mlp@depth=1,suit_width=4,width=4"),
    ],
)
def test_other_settings_are_refused_by_name(changes, cause, run):
    before = (run / "resume.safetensors").read_bytes()
    with pytest.raises(ValueError, match=cause):
        training.train(**TINY_MLP | {"task": "round"} | changes, out=run)
    assert (run / "resume.safetensors").read_bytes() == before


def test_a_network_whose_loss_was_edited_is_another_run(tmp_path):
    def made(weight):
        space = {"__name__": "cell", "WEIGHT": weight}
        exec(
            "from training.networks.mlp import MLP\nclass Edited(MLP):\n"
            " def policy_loss(self, _, targets): return WEIGHT * targets.clipped_surrogate()",
            space,
        )
        return space["Edited"]

    for weight in 1, 1:
        training.train(**TINY, network=made(weight), out=tmp_path)
    with pytest.raises(ValueError, match="other code in cell:Edited"):
        training.train(**TINY, network=made(2), out=tmp_path)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_with_other_agents_of_the_same_names_is_another_run(tmp_path):
    class Lowest:
        def act(self, view, rng):
            return view.legal_actions[0]

    training.train(**TINY_MLP, opponents=Lowest(), out=tmp_path / "objects")
    with pytest.raises(ValueError, match="an object in opponents"):
        training.train(**TINY_MLP, opponents=Lowest(), out=tmp_path / "objects")
    network = training.load(tmp_path / "objects").network
    given = TINY | {"init": training.save(network, tmp_path / "start"), "opponents": "baseline"}
    for _ in range(2):
        training.train(**given, out=tmp_path / "heir")
    next(network.parameters()).data += 1
    training.save(network, tmp_path / "start")
    with pytest.raises(ValueError, match="learned from other weights in"):
        training.train(**given, out=tmp_path / "heir")


@pytest.mark.parametrize(
    "variable", ["OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "LOKY_MAX_CPU_COUNT"]
)
def test_the_cores_are_those_that_the_job_was_given(variable, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setenv(variable, "nonsense" if "LOKY" not in variable else "999")
    assert cores() == __import__("joblib").cpu_count()
    monkeypatch.setenv(variable, "1")
    assert cores() == 1


@needs_unix
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP])
def test_a_disk_with_no_locks_or_permissions_holds_a_run(number, command, monkeypatch):
    def refusing(code):
        def refuse(*_, **__):
            raise OSError(code, os.strerror(code))

        return refuse

    monkeypatch.setattr("fcntl.flock", refusing(number))
    monkeypatch.setattr("os.fsync", refusing(errno.EINVAL))
    monkeypatch.setattr("shutil.copymode", refusing(errno.EPERM))
    status, _, err = command("ppo", *FLAGS, "--out", "mounted")
    assert status == 0 and training.load("mounted").origin.finished, err
    assert "The disk of mounted has no locks" in err


def test_flags_may_be_written_as_a_hosted_sweep_writes_them(parsed, command):
    found = parsed(
        "ppo", "--learn_race=True", "--league=False", "--bf16", "true", "--players=[3, 5]"
    )
    assert (found["learn_race"], found["league"], found["bf16"]) == (True, False, True)
    assert found["players"] == (3, 5) and "league" in found["typed"]
    found = parsed("evaluate", "--json=false", "expert", "--against=['eager', 'greedy']")
    assert (found["json"], found["against"]) == (False, ("eager", "greedy"))
    assert "--league must be a valid boolean" in command("ppo", "--league=maybe")[2]


def test_spoons_runs_ours_in_a_project_that_has_its_own_training(tmp_path):
    (tmp_path / "training.py").write_text("raise SystemExit('theirs ran')")
    (tmp_path / "mine.py").write_text(
        "from training.networks.mlp import MLP\nclass Mine(MLP): pass"
    )
    flags = [
        "--network",
        "mine:Mine",
        "--task",
        "round",
        "--steps",
        "64",
        "--num-envs",
        "8",
        "--out",
        "run",
    ]
    variables = os.environ | {"MPLBACKEND": "module://absent_inline.backend_inline"}
    done = run_python("-m", "spoons_env", "ppo", *flags, cwd=tmp_path, env=variables)
    assert done.returncode == 0 and "spoons suite run --tasks round" in done.stderr, done.stderr
    assert (tmp_path / "run/curve.png").exists() and progress(tmp_path / "run")["steps"][-1] == 64


def test_spoons_has_a_word_for_each_command():
    paths = [*ROOT.glob("training/*.py"), *ROOT.glob("training/*/__main__.py")]
    commands = [path for path in paths if 'if __name__ == "__main__":' in path.read_text("utf-8")]
    assert {p.parent.name if p.stem == "__main__" else p.stem for p in commands} == {*COMMANDS}


def test_a_script_draws_whatever_backend_it_inherits():
    code = (
        "from training.evaluation.plots import new_figure; print(new_figure(2, 3).get_figwidth())"
    )
    done = run_python("-c", code, env=os.environ | {"MPLBACKEND": "absent_inline"})
    assert done.stdout == "2.0\n", done.stderr


def test_the_readme_has_no_dead_link_on_a_package_index():
    text = "[rules](docs/rules.md#a), ![A match](docs/t.png), [web](https://example.org)"
    plain = "rules (`docs/rules.md`), *A match: see `docs/t.png` in the source archive.*, "
    assert for_an_index(text, None) == plain + "[web](https://example.org)"
    assert "![A match](https://h/r/raw/HEAD/docs/t.png)" in for_an_index(text, "https://h/r")


def until_it_has_saved(folder, process, steps):
    while not (folder / "config.json").exists() or read_config(folder).steps < steps:
        assert process.poll() is None
        time.sleep(0.05)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash") or sys.platform != "linux", reason="needs Linux")
def test_the_manuals_job_script_survives_pre_emption(tmp_path):
    """Stand-ins for SLURM's commands run the step, and note the request to queue the job again."""
    (script,) = re.findall(
        r"```bash\n(.*?)```", (ROOT / "docs/clusters.md").read_text("utf-8"), re.S
    )
    small = "--task round --network mlp --steps 300000 --save-seconds 0"
    (tmp_path / "job.sh").write_text(script.replace("--task strangers --network reader", small))
    stand_ins = {
        "spoons": f'exec {sys.executable} -m spoons_env "$@"',
        "scontrol": 'echo "$@" >>asked',
    }
    for name, line in (stand_ins | {"srun": 'echo $$ >step; exec "$@"'}).items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    variables = {"SLURM_ARRAY_TASK_ID": "0", "SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "1"}
    variables = os.environ | variables | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    folder, steps = tmp_path / "runs/reader-0", 0
    for ending in (signal.SIGUSR1, signal.SIGTERM, None):
        job = subprocess.Popen(
            ["bash", "job.sh"], cwd=tmp_path, env=variables, start_new_session=True
        )
        if ending:
            until_it_has_saved(folder, job, steps + 1)
            step = int((tmp_path / "step").read_text())
            os.kill(step, ending)  # SLURM warns the step alone, and ends the script too
            if ending == signal.SIGTERM:
                job.terminate()
            job.wait(60)
            while os.path.exists(f"/proc/{step}/fd/0"):
                time.sleep(0.05)
            steps = read_config(folder).steps
    assert job.wait(200) == 0 and (tmp_path / "asked").read_text() == "requeue 7\n"
    assert json.loads((folder / "config.json").read_text())["finished"] and 0 < steps < 300_000
