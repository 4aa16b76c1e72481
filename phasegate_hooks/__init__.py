"""phasegate ties an ML project's declared phase to its evidence, in git."""

__version__ = "0.3.0"
