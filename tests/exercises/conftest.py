import json

import pytest

from tinygrad_edu.__main__ import main


@pytest.fixture
def exercises(capfd):
    """Run `python -m tinygrad_edu exercises ...`, and give its status, its output and its errors."""

    def run(*arguments):
        return main(["exercises", *map(str, arguments)]), *capfd.readouterr()

    return run


@pytest.fixture
def check(exercises):
    """The status of `check --json`, and its rows by number."""

    def check(*arguments):
        status, out, err = exercises("check", *arguments, "--json")
        assert not err
        rows = json.loads(out)["exercises"]
        return status, {row["name"].partition("_")[0].removeprefix("week"): row for row in rows}

    return check
