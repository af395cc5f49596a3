import ast

import pytest
from pytorch.comparing import outcome
from pytorch.snippets import SETUP, SNIPPETS

import tinygrad_edu

SETUP_CODE = compile(SETUP, "<setup>", "exec")


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_snippet_prints_or_raises_what_pytorch_does(snippet, torch):
    *statements, last = ast.parse(snippet).body

    def printed(framework):
        variables = {"torch": framework}
        exec(SETUP_CODE, variables)
        exec(ast.unparse(ast.Module(statements, [])), variables)
        return repr(eval(ast.unparse(last), variables))

    wanted = outcome(printed, torch)
    assert outcome(printed, tinygrad_edu) == wanted
    if isinstance(last.value, ast.Tuple):
        assert wanted[0] == "returned", "one part that raises would hide the others"
