"""The errors that streamnb reports to its users. Each message is one line that names the cause."""


class StreamnbError(Exception):
    """Something that the user can put right. A command prints it and exits with 1."""


class SettingsError(StreamnbError, ValueError):
    """A wrong setting or a wrong call. A command prints it and exits with 2."""


class InputError(StreamnbError, ValueError):
    """A text, label, message or file that cannot be used."""


class SnapshotError(StreamnbError):
    """A snapshot that is damaged, too new, or made with other settings."""
