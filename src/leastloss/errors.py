"""The error that leastloss raises on purpose."""


class InputError(ValueError):
    """Something that the user can put right. The message names the cause and the remedy."""
