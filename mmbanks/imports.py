"""Importing the host and optional packages."""

import gc
import importlib
import io
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from types import ModuleType

from mmbanks.errors import InputError


@contextmanager
def quiet_host() -> Iterator[None]:
    """Hide what the host prints about optional parts and defaults that are not in use."""
    with warnings.catch_warnings(), redirect_stdout(io.StringIO()):
        warnings.simplefilter('ignore')
        yield


@contextmanager
def quiet_tools() -> Iterator[None]:
    """Also hide what exporters and quantisers log."""
    logging.disable(logging.WARNING)
    try:
        with quiet_host():
            yield
    finally:
        logging.disable(logging.NOTSET)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'This needs {error.name}. Install it with the "{extra}" extra: '
            f'pip install ".[{extra}]" in a clone of mmbanks.'
        ) from error


def import_torch_for_good() -> None:
    """Hide torch's objects from the garbage collector, which spends a tenth of a short run on them.

    This affects the whole process, so commands call it and library code does not.
    """
    if 'torch' not in sys.modules:
        gc.disable()
        try:
            importlib.import_module('torch')
            gc.freeze()
        finally:
            gc.enable()
