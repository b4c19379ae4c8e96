"""Copy the configs that come with mmbanks into a folder, to run or to inherit from."""

import argparse
from pathlib import Path

from mmbanks import shipped
from mmbanks.errors import InputError
from mmbanks.io.files import atomic_path, find_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('folder', type=Path, metavar='DIR')


def run(args: argparse.Namespace) -> None:
    source = shipped.CONFIGS
    texts = {
        args.folder / name: (source / name).read_bytes() for name in find_files(source, ['.py'])
    }
    if changed := [path for path in texts if path.exists() and path.read_bytes() != texts[path]]:
        raise InputError(f'{changed[0]} exists and differs from ours. Choose another folder.')
    for path, text in texts.items():
        with atomic_path(path) as partial:
            partial.write_bytes(text)
    print(f'Copied {len(texts)} configs to {args.folder}')
