"""Writing to links and pipes."""

import os
import threading

from spoons_env import Game, records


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
