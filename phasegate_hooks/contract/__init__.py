"""The formats: codes, schemas and typed documents."""
