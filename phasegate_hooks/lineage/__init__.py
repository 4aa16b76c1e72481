"""What was made from what: run records, DVC stages, provenance and freshness."""
