"""Trains, scores and times every variant, then rewrites the study's page. Run again to resume."""

import argparse
from pathlib import Path

from close_ups import draw_close_ups
from costs import costs
from plots import draw_costs, draw_curves
from results import Results, write_results
from scoring import scored
from tables import fill_tables
from training import trained
from variants import VARIANTS, training_config

PAGE = Path(__file__).resolve().parents[2] / 'docs' / 'study.md'
FILES = PAGE.with_suffix('')


def run(names: list[str], data_root: Path, work_dir: Path) -> tuple[list[dict], dict[str, Path]]:
    """The rows of scores, and each variant's checkpoint of the first seed."""
    rows, checkpoints = [], {}
    for name in names:
        for seed in VARIANTS[name].seeds:
            checkpoint = trained(training_config(name, seed, data_root, work_dir))
            checkpoints.setdefault(name, checkpoint)
            scores = scored(training_config(name, seed, data_root, work_dir), checkpoint, data_root)
            rows += [dict(variant=name, seed=seed) | row for row in scores]
    return rows, checkpoints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data-root', type=Path, default='data', help='holds nyu/ and hypersim/')
    parser.add_argument('--work-dir', type=Path, default='work_dirs/study')
    parts = parser.add_mutually_exclusive_group()
    parts.add_argument(
        '--only', nargs='+', choices=VARIANTS, metavar='VARIANT', help='just train and score these'
    )
    parts.add_argument('--redraw', action='store_true', help='tables and plots from results.csv')
    args = parser.parse_args()
    if args.only:
        print(*run(args.only, args.data_root, args.work_dir)[0], sep='\n')
        return
    if not args.redraw:
        rows, checkpoints = run(list(VARIANTS), args.data_root, args.work_dir)
        cost = costs(checkpoints)
        rows = [row | cost[row['variant'], row['sharpen']] for row in rows]
        write_results(FILES / 'results.csv', rows)
        draw_close_ups(checkpoints, FILES / 'edges.jpg')
    results = Results(FILES / 'results.csv')
    fill_tables(PAGE, results)
    draw_costs(results, FILES / 'costs.png')
    draw_curves(results, FILES / 'curves.png')


if __name__ == '__main__':
    main()
