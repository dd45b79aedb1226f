"""The errors that are expected."""


class UserError(Exception):
    """Bad input. The message names the cause and the fix, and is shown without a traceback."""


class DatabaseDown(ConnectionError):
    """Postgres is out of reach, for now. It is no UserError: nothing was wrong with the request."""
