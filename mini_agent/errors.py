"""The errors that are expected."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""


@contextmanager
def prefixed(words: str) -> Iterator[None]:
    """Say which file, step or slide an error is about."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{words} {error}") from None


class DatabaseDown(ConnectionError):
    """Postgres is out of reach, for now. It is no UserError: nothing was wrong with the request."""
