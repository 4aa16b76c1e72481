"""Keeping secrets and this machine's paths out of what stays in git."""
