"""The formats: codes, schemas, typed documents, reading with positions, writing."""
