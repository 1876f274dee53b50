"""The one error that users are meant to see."""


class FovealError(Exception):
    """Bad input or a failed device. The message is one line that names the cause."""


class FovealTimeout(FovealError, TimeoutError):
    """An agent has not answered, or no event has come, in the time that was allowed."""
