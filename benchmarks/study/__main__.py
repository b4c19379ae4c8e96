"""Trains and scores the variants, then writes the tables and a picture. Run again to resume."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

from picture import draw_comparison
from runs import run_folder, scores, steps_in_equal_time
from tables import table
from variants import BASELINE, FULL, RECIPES, SEEDS, STEPS, VARIANTS

from mmbanks.io.files import write_json

BUDGETS = 'steps', 'time'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        '--data-root', type=Path, default='data', help='holds nyu/, rendered/ and edges/'
    )
    parser.add_argument('--work-dir', type=Path, default='work_dirs/study')
    parser.add_argument('--jobs', type=int, default=1, help='runs at a time')
    for option, names in dict(tasks=RECIPES, variants=VARIANTS, equal=BUDGETS).items():
        parser.add_argument(
            f'--{option}', nargs='+', choices=names, default=list(names), help='default: all'
        )
    args = parser.parse_args()
    variants = [name for name in VARIANTS if name == BASELINE or name in args.variants]
    tasks, budgets = dict.fromkeys(args.tasks), dict.fromkeys(args.equal)
    places = args.data_root, args.work_dir
    runs = []
    for budget, task in product(budgets, tasks):
        timed = budget == 'time'
        steps = steps_in_equal_time(task, *places) if timed else dict.fromkeys(VARIANTS, STEPS)
        runs += [
            dict(task=task, budget=budget, variant=name, steps=steps[name], seed=seed)
            for name, seed in product(variants, SEEDS)
        ]
    keys = [(run['task'], run['variant'], run['steps'], run['seed']) for run in runs]
    with ProcessPoolExecutor(args.jobs, get_context('spawn')) as pool:
        # The longest go first, so that none is left to run alone. Both budgets may share a run.
        longest_first = sorted(dict.fromkeys(keys), key=lambda key: -key[2])
        results = {key: pool.submit(scores, *key, *places) for key in longest_first}
    rows = [run | results[key].result() for run, key in zip(runs, keys, strict=True)]
    write_json(args.work_dir / 'results.json', rows)
    sections = (
        f'### {task.capitalize()}, equal {budget}\n\n{table(rows, task, budget)}'
        for task, budget in product(tasks, budgets)
    )
    (args.work_dir / 'tables.md').write_text('\n'.join(sections), encoding='utf-8')
    checkpoints = {
        name: run_folder(args.work_dir, 'depth', name, STEPS, SEEDS[0]) / f'iter_{STEPS}.pth'
        for name in (BASELINE, 'banks', 'photo', FULL)
        if ('depth', name, STEPS, SEEDS[0]) in results
    }
    if BASELINE in checkpoints:
        draw_comparison(checkpoints, args.work_dir / 'edges.jpg')
    print(f'The results are in {args.work_dir}')


if __name__ == '__main__':
    main()
