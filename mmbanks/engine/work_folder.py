"""A training's work folder: one run at a time, and nothing overwritten that is not its own."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine import Config
from mmengine.dist import all_gather_object, is_main_process

from mmbanks.errors import InputError
from mmbanks.io.files import StrPath, atomic_path, remove_partial_files

BEST = 'best.pth'

_STEP_NAME = re.compile(r'(?:iter|epoch)_(\d+)\.pth')
_RECORD_MARK = '# The settings that this run used. mmbanks rewrites this file when it resumes.\n'


def step_checkpoints(folder: StrPath) -> list[Path]:
    """The periodic checkpoints in `folder`, oldest first."""
    named = ((_STEP_NAME.fullmatch(path.name), path) for path in Path(folder).glob('*.pth'))
    return [path for _, path in sorted((int(name[1]), path) for name, path in named if name)]


def best_checkpoint(folder: StrPath) -> Path | None:
    """The best by validation score, ours or the host's; else the latest."""
    best = sorted(Path(folder).glob('best*.pth')) or step_checkpoints(folder)[-1:]
    return best[0] if best else None


@contextmanager
def claim(folder: StrPath, resume: bool) -> Iterator[Path | None]:
    """Hold the folder for one training, and yield the checkpoint to resume from, if any."""
    with ExitStack() as held:
        fault = None
        if is_main_process():
            try:
                held.enter_context(FileLock(Path(folder, '.training.lock'), timeout=0))
            except Timeout:
                fault = f'Another training is running in {folder}. Choose another --work-dir.'
            else:
                fault = _refusal(folder, resume)
        latest = next(reversed(step_checkpoints(folder)), None) if resume else None
        faults, names = zip(*all_gather_object((fault, latest and latest.name)), strict=True)
        if faults[0]:
            raise InputError(faults[0])
        if len(set(names)) > 1:
            raise InputError(
                f'The machines hold different checkpoints in {folder}. Copy that folder from the '
                'first machine to the others.'
            )
        if is_main_process():
            remove_partial_files(folder, '.pth')
        yield latest


def _refusal(folder: StrPath, resume: bool) -> str | None:
    if (best := best_checkpoint(folder)) is None:
        return None
    if not step_checkpoints(folder):
        return (
            f'{folder} holds checkpoints of an earlier run, but only {best.name}, which has no '
            f'training state to resume. Start from it in another --work-dir, with --cfg-options '
            f'load_from={best}.'
        )
    if not resume:
        return (
            f'{folder} holds checkpoints of an earlier run. Add --resume to continue it, or '
            'choose another --work-dir.'
        )
    return None


def record_config(cfg: Config, folder: StrPath) -> None:
    """Save `cfg` under its file's name or, where a file of the user's has that, beside it."""
    path = Path(folder, Path(cfg.filename or 'config').stem + '.py')
    while path.exists() and not _is_record(path, cfg.filename):
        path = path.with_stem(f'{path.stem}_as_run')
    with atomic_path(path) as partial:
        partial.write_text(_RECORD_MARK + cfg.pretty_text, 'utf-8')


def _is_record(path: Path, config: str | None) -> bool:
    is_given = config and os.path.exists(config) and path.samefile(config)
    return not is_given and path.read_text('utf-8', 'replace').startswith(_RECORD_MARK)
