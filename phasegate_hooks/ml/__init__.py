"""The built-in checks: tables in, findings and measurements out."""
