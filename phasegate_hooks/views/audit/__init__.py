"""`audit` as a screen, as JSON and as a page."""
