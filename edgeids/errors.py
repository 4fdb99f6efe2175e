"""The one exception that reaches people, as a line of text and never as a traceback."""


class InputError(Exception):
    """A file, setting or argument cannot be used. The message names it and the cause."""
