from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_limits

from tsclust.parallel.blas import _libraries, one_blas_thread


def thread_counts():
    return {library["num_threads"] for library in _libraries().info()}


def test_overlapping_fits_keep_the_limit_until_the_last_ends_and_then_restore_the_users():
    with threadpool_limits(2, "blas"), ExitStack() as earlier:
        if thread_counts() != {2}:
            pytest.skip("This BLAS takes no limit of two threads.")
        earlier.enter_context(one_blas_thread())
        with one_blas_thread():
            earlier.close()
            assert thread_counts() == {1}
        assert thread_counts() == {2}
