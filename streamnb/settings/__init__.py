"""Every setting, with its default and its range. `config/streamnb.toml` explains each."""

from streamnb.settings.root import PLAIN_TASK, Settings, Task, load_settings

__all__ = ["PLAIN_TASK", "Settings", "Task", "load_settings"]
