"""The one exception that users are meant to see."""


class GpusomError(ValueError):
    """Bad input. The message is one line that names the cause."""


def describe(error: BaseException) -> str:
    """Any exception as one line, by its root cause."""
    while error.__cause__ and not isinstance(error, GpusomError):
        error = error.__cause__
    text = " ".join(str(error).split())[:1000]
    return text if isinstance(error, GpusomError) else f"{type(error).__name__}: {text}"
