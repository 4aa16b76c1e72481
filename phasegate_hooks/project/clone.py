"""The settings that one clone overrides, in its git config."""

import os
import shlex

from phasegate_hooks.contract.errors import Code, RefusalError, WayOn
from phasegate_hooks.contract.settings import MODES, Settings
from phasegate_hooks.project.project import Project


def clone_settings(project: Project) -> Settings:
    settings, config = project.settings, project.subject.repo.config
    mode = config.get("phasegate.mode", [settings.mode])[-1]
    if mode not in MODES:
        message = f'git config phasegate.mode is "{mode}", not one of {", ".join(MODES)}'
        step = WayOn("Set it", "git config phasegate.mode enforce")
        raise RefusalError(Code.CONFIG_INVALID, message, step)
    if not (launcher := config.get("phasegate.launcher")):
        return settings._replace(mode=mode)
    try:
        words = shlex.split(launcher[-1].replace(os.sep, "/"))
    except ValueError as error:
        message = f"git config phasegate.launcher is not a command line: {str(error).lower()}"
        step = WayOn("Set it", 'git config phasegate.launcher "uv run"')
        raise RefusalError(Code.CONFIG_INVALID, message, step) from None
    return settings._replace(mode=mode, launcher=tuple(words))
