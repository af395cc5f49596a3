"""The error for bad input, which the command line shows as one line with no traceback."""


class InputError(ValueError):
    """A file, a data set or an option cannot be used. The message gives the cause and the fix."""
