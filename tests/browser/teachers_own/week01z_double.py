"""Doubling."""


def double(x):
    # BEGIN SOLUTION
    secret_solution = x + x
    return secret_solution
    # END SOLUTION


# CHECKS


def check_three(student):
    """Add x to itself."""
    assert student.double(3) == 6


# HIDDEN CHECKS


def check_secret_hidden(student):
    """Try a negative number."""
    assert student.double(-4) == -8
