"""Choosing the mode, and the work that a stage asks for."""

from verifygate.model.change import Change
from verifygate.model.options import Mode, Options
from verifygate.settings import Settings


def choose_mode(change: Change, options: Options, settings: Settings) -> Mode:
    return options.mode or Mode.CHANGE_SET


def for_stage(options: Options) -> Options:
    return options
