import shlex

from helpers import ROOT, run_python


def test_deep_monte_carlo_trains_and_saves_an_agent(command, tmp_path, monkeypatch):
    example = ROOT / "examples/deep_monte_carlo.py"
    done = run_python(example, "--minutes", 0.02, "--matches", 4, cwd=tmp_path)
    assert done.returncode == 0 and "expert: " in done.stdout, done.stderr
    (agent,) = shlex.split(done.stdout.partition("as an agent is")[2].splitlines()[0])
    monkeypatch.syspath_prepend(example.parent)
    status, out, _ = command("evaluate", agent, "--matches", 4, "--rules", "max_rounds=1")
    assert status == 0 and "deep_monte_carlo:DMC@path=seed0.safetensors" in out
