"""Naming an agent."""

import shutil
from pathlib import Path

import pytest
from helpers import DATA
from learners import settings_of

import training
from spoons_env import Batch
from training.agents.spec import parse_agent


class Fussy:
    def __init__(self, highest=False, label: str = "", scale: float = 1.0):
        self.highest, self.label, self.scale = highest, label, scale

    def act(self, view, rng):
        return view.legal_actions[-self.highest]


@pytest.mark.parametrize("name", ["master", "expert", "regulars"])
def test_a_name_is_the_built_in_and_a_path_is_a_folder(name, round_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="not a folder"):
        training.load(Path(name))
    shutil.copytree(round_run, name)
    assert not hasattr(training.load(name), "states")
    assert training.load(Path(name)).origin.steps == training.load(f"./{name}").origin.steps == 64
    settings = settings_of({"opponents": [name, Path(name)]})
    assert settings.stored()["opponents"] == (name, str(tmp_path / name))


def test_options_reach_any_agent():
    fussy = training.load(f"{__name__}:Fussy@highest=true,label=007,scale=2")
    assert vars(fussy) == {"highest": True, "label": "007", "scale": 2.0}
    step = Batch(64, 0).reset()
    soft, sharp = (
        training.load(n).probabilities(step) for n in ("champion@temperature=1", "champion")
    )
    powers = soft.astype(float) ** 10
    assert sharp == pytest.approx(powers / powers.sum(axis=1, keepdims=True), abs=1e-4)


def test_the_agent_inside_a_search_is_checked_and_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(DATA)
    search = parse_agent("search@policy=run-format-3,depth=2")
    assert search.stored_name == f"search@policy={DATA / 'run-format-3'},depth=2"
    with pytest.raises(ValueError, match="unpickled"):
        parse_agent("search@policy=sb3:model.zip").check_trusted(tmp_path, "")
    for spec, cause in (
        ("expert", "needs a network"),
        ("master,samples=0", "samples"),
        ("master,deep=1", "depth"),
    ):
        with pytest.raises(ValueError, match=cause):
            training.load(f"search@policy={spec}")


def test_a_spec_is_the_same_however_it_is_spelled_and_says_a_name_that_reads_back(
    run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run, "odd@name")
    assert parse_agent("run") == parse_agent("./run/") == parse_agent(run) != parse_agent("master")
    specs = [
        parse_agent(name)
        for name in (
            "expert@slip=0.5",
            "master@temperature=1",
            "odd@name",
            "odd@name@temperature=2",
            "mine:Mine@depth=2,label=a@b",
            "sb3:model.zip",
            "search@policy=run,depth=3",
        )
    ]
    monkeypatch.chdir(run)
    assert [parse_agent(spec.stored_name) for spec in specs] == specs
    assert (specs[3].folder, specs[3].temperature) == (tmp_path / "odd@name", 2)
