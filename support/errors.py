"""Expected failures. Each is shown as its message alone, never as a traceback."""


class Failure(Exception):
    """Something could not be done; the message names the cause and what to do."""

    exit_status = 1


class UsageError(Failure):
    """The command line or a settings file is wrong."""

    exit_status = 2


class StorageError(Failure):
    """Tether's own records cannot be read or written, so it is not safe to go on."""


class Refusal(Failure):
    """The gate did not let an action through."""


class TooLong(Failure):
    """A prompt cannot be made to fit the context window."""

    def __init__(self, tokens: int, window: int) -> None:
        needs = f"The task needs about {tokens:,} tokens, and the window has {window:,}."
        super().__init__(f"{needs} Shorten it or raise --context.")


class Cancelled(Exception):
    """The user stopped the work. A message, if there is one, tells the model how far its action got."""


def explain(error: BaseException) -> str:
    """Put an exception into one line for a person or a model."""
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
