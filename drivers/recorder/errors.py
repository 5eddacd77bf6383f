"""Why a recording ends before every job has a trace."""


class CannotRecord(Exception):
    """Its text is for the user."""
