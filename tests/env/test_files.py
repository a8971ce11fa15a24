"""Writing to links and pipes."""

import os
import threading
from pathlib import Path

from helpers import needs_unix

from spoons_env import Game, files, records


@needs_unix
def test_output_goes_where_its_path_leads(tmp_path):
    record, link, real, pipe = Game(seed=0).record(), *(tmp_path / n for n in "abc")
    link.symlink_to(real)
    real.touch(0o600)
    records.save(record, link)
    assert link.is_symlink() and records.load(real) == record and real.stat().st_mode & 0o77 == 0
    os.mkfifo(pipe)
    writer = threading.Thread(target=records.save, args=(record, pipe))
    writer.start()
    assert pipe.read_bytes() == real.read_bytes() and pipe.is_fifo()
    writer.join()


def test_a_file_that_is_held_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    def held_twice(draft, target, real=Path.replace):
        if refusals:
            raise refusals.pop()
        return real(draft, target)

    refusals = [PermissionError(13, "Access is denied")] * 2
    monkeypatch.setattr(Path, "replace", held_twice)
    files.write_whole(tmp_path / "config.json", b"new")
    assert (tmp_path / "config.json").read_bytes() == b"new" and not refusals
