"""What is known of a score from its name."""

DEPTH_SCORES = {
    **dict.fromkeys(['d1', 'd2', 'd3', 'edge_f1', 'boundary_f1'], 'greater'),
    **dict.fromkeys(['abs_rel', 'sq_rel', 'rmse', 'rmse_log', 'log10', 'silog'], 'less'),
}
CLASS_SCORES = dict.fromkeys(
    ['mIoU', 'aAcc', 'mAcc', 'mDice', 'mFscore', 'mPrecision', 'mRecall'], 'greater'
)
_HEADLINES = ('mIoU', 'd1', 'abs_rel', 'edge_f1')
TIMINGS = ('time', 'data_time')  # the host logs these among the scores


def bare_name(score: str) -> str:
    """Without the prefix of its metric or set."""
    return score.rpartition('/')[2]


def direction(score: str) -> str | None:
    """Whether 'greater' or 'less' is better; None for a score that we do not know."""
    name = bare_name(score)
    return 'less' if 'loss' in name else (DEPTH_SCORES | CLASS_SCORES).get(name)


def headlines(scores: list[str]) -> list[str]:
    """The few of these scores to show where there is no room for all."""
    chosen = [score for name in _HEADLINES for score in scores if bare_name(score) == name]
    return chosen or scores[:3]


def format_score(score: str, value: float) -> str:
    return f'{value:.2f}' if bare_name(score) in CLASS_SCORES else f'{value:.4f}'
