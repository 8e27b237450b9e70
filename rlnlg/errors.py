"""The one error that the command line shows without a traceback."""


class UserError(Exception):
    """A problem that the user can fix. Its message names the cause in a line or two."""
