"""The exceptions that users are meant to see."""

import traceback
from collections.abc import Callable

PLUGIN = "gpusom_plugin_"  # starts the name of a module made from a user's file


class GpusomError(ValueError):
    """Bad input. The message is one line that names the cause."""


class ModelError(GpusomError):
    """A fault in how a model is written, whichever runs it is given."""


def describe(error: BaseException, is_users: Callable[[str], bool] = lambda module: module.startswith(PLUGIN)) -> str:
    """Any exception as one line, by its root cause, and with its place if that is in a user's file."""
    while error.__cause__ and not isinstance(error, GpusomError):
        error = error.__cause__
    text = " ".join(str(error).split())[:1000]
    places = [
        f"{frame.f_code.co_filename}, line {line}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame.f_globals.get("__name__", ""))
    ]
    return "".join(places[-1:]) + (text if isinstance(error, GpusomError) else f"{type(error).__name__}: {text}")
