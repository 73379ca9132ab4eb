"""What training and exporting raise."""


class RunError(ValueError):
    """A run folder cannot be used as asked. The message names the cause and the remedy."""


class DivergedError(ArithmeticError):
    """A loss, a weight or an action is no longer finite."""


class ExportError(RuntimeError):
    """An exported form does not act like the trained policy."""


class DamagedError(RunError):
    """A file of arrays cannot be read."""


class NotInstalledError(ImportError):
    """TF-Agents is missing, as it is after a plain install on Python 3.12 and later."""
