"""The failures that a caller is meant to handle. Anything else is a bug."""


class RegretlabError(Exception):
    """Base of every error that regretlab raises on purpose."""


class InputError(RegretlabError):
    """Bad usage or unreadable input. The message names the cause and the remedy."""
