"""The only code that knows git."""
