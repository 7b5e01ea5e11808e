"""A local judge's throughput comes from the time that it spends judging."""

import time

import pytest

import evalhawk
from evalhawk_kernel import Capabilities, Verdict


class SlowToLoad:
    judge_id = "slow-to-load"
    capabilities = Capabilities(batch_size=8, max_concurrency=1)

    def judge_batch(self, cases):
        time.sleep(0.02)
        return [Verdict(value=True, latency=0.004, batch_size=len(cases))] * len(cases)


def test_the_time_to_load_is_left_out():
    (result,) = evalhawk.evaluate([{"input": str(n)} for n in range(8)], SlowToLoad()).results
    assert result.usage["rows_per_second"] == pytest.approx(8 / 0.004)
