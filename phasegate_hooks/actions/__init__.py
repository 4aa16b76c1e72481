"""One module for each thing that a user does. Actions return results and print nothing."""
