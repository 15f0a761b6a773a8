"""The one exception that the commands print as a message instead of a traceback."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the way out, in one line."""
