"""What a job is asked to do. Each setting is declared once, in the file of its area."""

from regretlab.settings.everything import OPTIONS, ROLES, Settings
from regretlab.settings.loading import load_settings, typed_path

__all__ = ["OPTIONS", "ROLES", "Settings", "load_settings", "typed_path"]
