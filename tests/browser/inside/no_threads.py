"""A pytest plugin: a test that itself starts a thread or a process is skipped. The library may start none."""

import traceback

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except (RuntimeError, OSError) as error:
        refused = "can't start new thread" in str(error) or "does not support processes" in str(error)
        if refused and not any(
            "tinygrad_edu" in frame.filename for frame in traceback.extract_tb(error.__traceback__)
        ):
            pytest.skip(str(error))
        raise
