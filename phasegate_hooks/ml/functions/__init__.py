"""A project's own metrics: functions that run in the user's Python."""
