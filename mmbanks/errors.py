"""The error that users can act on."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """A fault in a user's files, options or config. Commands print it without a traceback."""


class MisfitError(InputError):
    """Sound weights that are not those of the network, input or classes at hand."""


def first_line(error: Exception) -> str:
    cause = getattr(error, 'strerror', None) or str(error).strip().partition('\n')[0]
    return cause or type(error).__name__


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f'{name} must be one of {", ".join(map(repr, choices))}, not {value!r}.')


@contextmanager
def reading(path: str | PathLike[str], what: str) -> Iterator[None]:
    """Name the file in any failure. Decoders raise errors of every type on damaged input."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f'{path}: cannot read {what}: {first_line(error)}') from error


def raise_failures(failures: list[str]) -> None:
    """Name the files that a job had to pass over, once it has done the others."""
    if failures:
        raise InputError('\n  '.join([f'{len(failures)} file(s) could not be used:', *failures]))
