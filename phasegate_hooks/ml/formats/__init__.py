"""A module for each file format. `opening.py` lists them."""
