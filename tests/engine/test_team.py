import threading

import pytest

from mmreg.engine.team import Team


def test_jobs_run_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=30)
    with Team(3) as team:
        assert team.map(lambda number: (meeting.wait(), -number)[1], range(9)) == [-number for number in range(9)]


@pytest.mark.parametrize("in_caller", [True, False])
def test_a_failure_on_any_thread_reaches_the_caller(in_caller):
    meeting = threading.Barrier(2, timeout=30)
    caller = threading.current_thread()

    def job(number):
        meeting.wait()
        return 1 / ((threading.current_thread() is caller) != in_caller)

    with Team(2) as team, pytest.raises(ZeroDivisionError):
        team.map(job, range(2))
