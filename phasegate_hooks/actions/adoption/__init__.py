"""Gating a repository that exists, with the built-in checks."""
