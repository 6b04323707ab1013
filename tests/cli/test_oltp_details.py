"""What the comparison with pgbench brought to light, checked without a server."""

import pytest

from tests.support.program import run

pytestmark = pytest.mark.threads


def test_clients_that_finish_before_the_job_are_rated_over_their_own_time(tmp_path):
    job = "--pattern ring --size 12MB --cost-delay 20ms --time 0"
    row = run(f"{job} --clients 2 --transactions 4 --format csv", tmp_path).row
    assert row.commits == 4 and row.seconds > 2
    assert row.commits_per_s > 1.1 * row.commits / row.seconds
    assert row.worst_second_ops_per_s != 0
