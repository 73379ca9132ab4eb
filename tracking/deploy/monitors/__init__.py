"""Monitors. Each sees every call as a `Moment`, and reports events. None of them decides."""
