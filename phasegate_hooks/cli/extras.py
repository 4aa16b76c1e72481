"""Optional dependencies."""

from importlib.util import find_spec

import click


def require_extra(extra: str, module: str) -> None:
    if not find_spec(module):
        install = f'in a clone of phasegate, run: pip install ".[{extra}]"'
        raise click.UsageError(f"this needs {module}, which is not installed; {install}")
