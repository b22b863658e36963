"""The errors that mean bad input, not a bug."""


class InputError(ValueError):
    """The caller passed something wrong. The message says what."""


class NotEnoughMemoryError(MemoryError):
    """Work was refused before it began."""
