"""Reading tables: every row, and equal values as equal."""
