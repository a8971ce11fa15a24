"""The cache of compiled code."""

import os
import shutil

import numpy as np
from helpers import ROOT, run_python


def test_a_damaged_or_full_compile_cache_stops_nothing(tmp_path):
    package = shutil.copytree(
        ROOT / "spoons_env", tmp_path / "spoons_env", ignore=shutil.ignore_patterns("__pycache__")
    )
    code = """
import pathlib, numpy, numba.core.caching
from spoons_env._compile import kernel
from spoons_env.engine.entry import seed_of_episode

def again():
    fresh = kernel(seed_of_episode.py_func)
    print(fresh(numpy.uint64(1), 0), sum(fresh.stats.cache_hits.values()))

def full(*_):
    raise OSError(28, "No space left on device")

again()
for suffix in ("nbi", "nbc", "none"):
    for path in pathlib.Path().rglob("*." + suffix):
        path.write_bytes(b"")
    again()
numba.core.caching.IndexDataCacheFile._save_index = full
next(pathlib.Path().rglob("*.nbi")).unlink()
again()
"""
    done = run_python("-c", code, cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": ""})
    answers, hits = np.array(done.stdout.split(), int).reshape(-1, 2).T
    assert len(set(answers)) == 1 and hits.tolist() == [0, 0, 0, 1, 0]
    assert str(package) in done.stderr and "NUMBA_CACHE_DIR" in done.stderr


def test_the_compiled_cache_notices_an_edit_to_a_callee(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "spoons_env", tmp_path / "spoons_env", ignore=ignore)
    code = (
        "import numpy, spoons_env.engine.entry as e; print(e.seed_of_episode(numpy.uint64(1), 0))"
    )
    before = run_python("-c", code, cwd=tmp_path, check=True).stdout
    streams = package / "engine" / "streams.py"
    streams.write_text(streams.read_text().replace("np.uint64(11)", "np.uint64(12)"))
    assert int(run_python("-c", code, cwd=tmp_path).stdout) == int(before) // 2
