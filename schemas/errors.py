"""The error that users are meant to read."""


class VerimillError(Exception):
    """Names a cause and, where there is one, the fix. The command line prints it without a traceback."""
