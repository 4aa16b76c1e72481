"""A module for the log of each evaluation tool. `opening.py` lists them."""
