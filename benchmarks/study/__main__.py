"""Trains and scores every variant, then writes the tables and a picture. Run again to resume."""

import argparse
from itertools import product
from pathlib import Path

from picture import draw_comparison
from runs import run_folder, scores, steps_in_equal_time
from tables import table
from variants import BASELINE, FULL, RECIPES, SEEDS, STEPS, VARIANTS

from mmbanks.io.files import write_json

BUDGETS = 'equal steps', 'equal time'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        '--data-root', type=Path, default='data', help='holds nyu/, rendered/ and edges/'
    )
    parser.add_argument('--work-dir', type=Path, default='work_dirs/study')
    args = parser.parse_args()
    places = args.data_root, args.work_dir
    in_time = {task: steps_in_equal_time(task, *places) for task in RECIPES}
    rows = []
    for budget, task, name, seed in product(BUDGETS, RECIPES, VARIANTS, SEEDS):
        steps = STEPS if budget == BUDGETS[0] else in_time[task][name]
        run = dict(task=task, budget=budget, variant=name, steps=steps, seed=seed)
        rows.append(run | scores(task, name, steps, seed, *places))
    write_json(args.work_dir / 'results.json', rows)
    sections = (
        f'### {task.capitalize()}, {budget}\n\n{table(rows, task, budget)}'
        for task, budget in product(RECIPES, BUDGETS)
    )
    (args.work_dir / 'tables.md').write_text('\n'.join(sections), encoding='utf-8')
    checkpoints = {
        name: run_folder(args.work_dir, 'depth', name, STEPS, SEEDS[0]) / f'iter_{STEPS}.pth'
        for name in (BASELINE, 'banks', FULL)
    }
    draw_comparison(checkpoints, args.work_dir / 'edges.jpg')
    print(f'Wrote results.json, tables.md and edges.jpg to {args.work_dir}')


if __name__ == '__main__':
    main()
