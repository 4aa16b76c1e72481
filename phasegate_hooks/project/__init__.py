"""Finding a project, loading it from a subject, and judging it."""
