"""The one error that users are meant to see."""


class FovealError(Exception):
    """Bad input or a failed device. The message is one line that names the cause."""
