"""The four operations as a Model Context Protocol server."""
