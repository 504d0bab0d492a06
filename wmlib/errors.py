"""The error that wmlib raises for input it cannot use."""


class WmlibError(ValueError):
    """Bad input. The message is one line that names the cause, and the command line shows it as it is."""
