"""Running one program under either framework, so that what comes of it can be compared."""

import warnings


def builtin_type(error):
    """The name of the nearest built-in type of an exception, or None for None."""
    return error and next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins").__name__


def outcome(program, framework):
    """("returned", the result) or ("raised", the type of exception)."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return "returned", program(framework)
    except Exception as error:
        return "raised", builtin_type(error)
    finally:
        framework.set_printoptions(profile="default")
        framework.set_default_dtype(framework.float32)
