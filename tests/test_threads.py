import gc
import itertools
import os
import queue
import sys
from contextlib import closing

import pytest

from tfredit.threads import Cancelled, ThreadPool, read_ahead, threaded_map


def interrupted_at(point, work):
    """Whether `work` got as far as its bytecode number `point`, where it is interrupted."""
    points = itertools.count()

    def trace(frame, event, argument):
        frame.f_trace_opcodes = True
        if event == "opcode" and next(points) == point:
            raise KeyboardInterrupt
        return trace

    earlier = sys.gettrace()
    try:
        sys.settrace(trace)
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(earlier)
    return False


def test_an_interrupt_at_any_point_comes_out_as_itself():
    def work():
        with closing(read_ahead(n for n in range(4))) as numbers, closing(threaded_map(str, numbers, 2)) as texts:
            assert "".join(texts) == "0123"

    gc.disable()  # Otherwise an interrupt can land in a finaliser or a callback of the collector, which swallows it.
    try:
        assert next(point for point in itertools.count() if not interrupted_at(point, work)) > 500
    finally:
        gc.enable()


def test_closing_cancels_what_has_not_begun_and_can_leave_the_rest():
    begun, gate, pool = queue.SimpleQueue(), queue.SimpleQueue(), ThreadPool(1)
    running, waiting = pool.submit(lambda: begun.put(None) or gate.get()), pool.submit(os.abort)
    begun.get()
    pool.close(timeout=0.01)
    assert not running.wait(0)
    gate.put("late")
    pool.close()
    assert running.wait(0)
    assert running.result() == "late"
    with pytest.raises(Cancelled):
        waiting.result()
