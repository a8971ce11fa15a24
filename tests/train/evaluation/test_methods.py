"""Runs are grouped into methods, and compared across their seeds."""

import csv
import json
import shutil

import pandas as pd
import pytest

import training
from training.evaluation.entrants import enter

TINY = {"network": "mlp@width=4,suit_width=4", "task": "round", "steps": 640, "num_envs": 16}
TINY |= {"rollout": 128, "threads": 1, "progress": False}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two seeds of each of two settings, a third setting with one, and a seed that is repeated."""
    folder = tmp_path_factory.mktemp("runs")
    for seed in (0, 1):
        training.train(**TINY, seed=seed, out=folder / f"a{seed}")
    for name, source, changes in (
        ("b0", "a0", {"entropy": 0.2}),
        ("b1", "a1", {"entropy": 0.2}),
        ("c0", "a0", {"epochs": 2}),
        ("d0", "a0", {"threads": 2}),
    ):
        path = shutil.copytree(folder / source, folder / name) / "config.json"
        config = json.loads(path.read_text())
        path.write_text(json.dumps(config | {"training": config["training"] | changes}))
    return sorted(map(str, folder.iterdir()))


NAMES = ["mlp, epochs=1, entropy=0.05", "mlp, epochs=1, entropy=0.2", "mlp, epochs=2, entropy=0.05"]


def test_the_suite_groups_runs_by_their_settings_and_compares_them(runs, command):
    flags = [*runs, "expert", "--across-seeds", "--tasks", "round", "--sets", 30]
    status, out, err = command("suite", *flags, "--json")
    report = json.loads(out)
    assert status == 0 and "d0 has the settings and the seed of" in err
    assert [row["agent"] for row in report["across_seeds"]] == NAMES[:2]
    rows = {(row["method"], row["minus"]): row for row in report["differences"]}
    same, single, bot = (rows[NAMES[0], other] for other in (*NAMES[1:], "expert"))
    assert same["difference"] == 0 and same["difference_ci"][1] > 0 and same["better"] is None
    assert single["seeds"] == [2, 1] and single["difference_ci"] is None
    assert bot["difference"] < 0 and bot["difference_ci"] is not None
    assert "too few seeds to tell" in command("suite", *flags)[1]


def test_curves_group_in_the_same_way_and_overwrite_nothing_unasked(runs, command, tmp_path):
    (tmp_path / "curves.png").write_text("mine")
    assert command("curves", *runs, "--csv", "points.csv")[0] == 0
    assert (tmp_path / "curves.png").read_text() == "mine" and (tmp_path / "curves-2.png").exists()
    with (tmp_path / "points.csv").open() as file:
        rows = {
            (r["method"], r["seeds"], bool(r["fair_shares_ci_low"])) for r in csv.DictReader(file)
        }
    assert rows == {(NAMES[0], "2", True), (NAMES[1], "2", True), (NAMES[2], "1", False)}
    assert "two or more different runs" in command("curves", runs[0], runs[-1])[2]


def test_a_users_own_agents_are_seeds_where_only_their_files_differ(runs):
    agents = [
        f"mine:Mine@path={runs[0]}",
        f"mine:Mine@path={runs[1]}",
        f"mine:Mine@path={runs[0]},k=2",
    ]
    methods = [each.method for each in enter(agents, distinct=True, loads=False)]
    assert methods == ["mine:Mine", "mine:Mine", "mine:Mine, k=2"]


def test_seeds_with_equal_results_are_still_two(runs, command, tmp_path):
    path = shutil.copytree(runs[0], tmp_path / "twin") / "config.json"
    config = json.loads(path.read_text())
    path.write_text(json.dumps(config | {"training": config["training"] | {"seed": 9}}))
    flags = [runs[0], "twin", "--across-seeds", "--tasks", "round", "--sets", 200, "--json"]
    (pooled,) = json.loads(command("suite", *flags)[1])["across_seeds"]
    assert pooled["runs"] == [pooled["score"]] * 2


def test_frames_name_each_agent_run_and_method(runs, command):
    agents = [*runs[:3], f"{runs[0]}@temperature=1"]
    for name, *flags in ["suite", "--task", "round", "--sets", 2], ["tournament", "--matches", 8]:
        assert command(name, *agents, *flags, "--matches-csv", "m.csv")[0] == 0
        rows = pd.read_csv("m.csv").drop_duplicates("agent").set_index("agent").loc[agents]
        assert [*rows["run"]] == [*runs[:3], runs[0]]
        assert rows["method"].factorize()[0].tolist() == [0, 0, 1, 2]
    alone = [training.score(run, "round", sets=1).to_frame()["method"][0] for run in runs[:3]]
    assert alone[0] == alone[1] != alone[2]


def test_evaluate_pools_only_the_seeds_of_one_method(runs, command):
    report = json.loads(command("evaluate", *runs, "--across-seeds", "--matches", 8, "--json")[1])
    assert [(row["method"], row["runs"]) for row in report["across_seeds"]] == [
        (name, 2) for name in NAMES[:2]
    ]
