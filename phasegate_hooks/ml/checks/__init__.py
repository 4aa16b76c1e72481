"""A module for each check, with a function `check(job, report)`."""
