"""Ending a check's processes and removing its checkout, also after phasegate has died."""
