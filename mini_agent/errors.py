"""The errors that are expected."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""

    def __init__(self, message: object, path: str = "", table: str = "") -> None:
        super().__init__(message)
        self.path = path  # the file that could not be read, if that is the cause
        self.table = table  # the table that a query names and no file has


@contextmanager
def prefixed(words: str) -> Iterator[None]:
    """Say which file, step or slide an error is about."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{words} {error}") from None


class DatabaseDown(ConnectionError):
    """Postgres is out of reach, for now. It is no UserError: nothing was wrong with the request."""
