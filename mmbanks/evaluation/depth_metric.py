"""Scores each image as it arrives and keeps only its numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmseg.registry import METRICS
from prettytable import PrettyTable

from mmbanks.errors import InputError, check_choice
from mmbanks.evaluation.alignment import ALIGNMENTS, align, check_comparable
from mmbanks.evaluation.boundary import boundary_f1
from mmbanks.evaluation.crops import CROPS, crop_window
from mmbanks.evaluation.edges import edge_f1
from mmbanks.evaluation.pixel_scores import pixel_scores
from mmbanks.kinds import METRES

# Ratios to a label of 0 (the sky) are undefined, so relative labels count from this share of
# the image's largest.
RELATIVE_FLOOR = 1e-3

Result = tuple[str, dict[str, float] | None]  # the protocol, and scores unless the label is empty
_OTHER_SET: Result = '', None


@METRICS.register_module()
class StreamingDepthMetric(BaseMetric):
    """Per-image scores, averaged over images.

    Args:
        align: 'none', 'median', or least squares in 'depth' or 'inverse' depth.
        crop: None, 'eigen' (NYU), 'garg' or 'eigen_kitti'.
        boundary: Also score Depth Pro's boundary F1, which needs dense labels with exact edges.
        dataset: Score only the set of this `name`, and prefix the scores with it.
    """

    def __init__(
        self,
        align: str = 'none',
        crop: str | None = None,
        boundary: bool = False,
        dataset: str | None = None,
        prefix: str | None = None,
        collect_device: str = 'cpu',
    ) -> None:
        check_choice('align', align, ALIGNMENTS)
        check_choice('crop', crop, CROPS)
        super().__init__(collect_device, prefix=prefix or dataset or 'depth')
        self.prefix = prefix or dataset  # set late, since the host warns of an empty prefix
        self.align, self.crop, self.boundary, self.dataset = align, crop, boundary, dataset

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        # One entry per sample, and never None: the host counts them to trim a process's padding.
        self.results.extend(
            self._score(sample) if self.dataset in (None, sample.get('dataset')) else _OTHER_SET
            for sample in data_samples
        )

    def _score(self, sample: dict) -> Result:
        if 'depth_kind' not in sample or 'pred_kind' not in sample:
            raise InputError(
                'StreamingDepthMetric needs a DepthEncoderDecoder, and LoadDepth and PackInputs '
                'in the pipeline.'
            )
        kinds = sample['pred_kind'], sample['depth_kind']
        check_comparable(self.align, *kinds)
        prediction, truth = (
            sample[key]['data'][0].cpu().numpy() for key in ('pred_depth_map', 'gt_depth_map')
        )
        if not np.isfinite(prediction).all():
            raise InputError(f'The prediction for {sample.get("img_path")} holds NaN or infinity.')
        window = crop_window(self.crop, truth.shape)
        # Edges are found at a fixed size of the whole frame, so the crop only blanks the rest.
        whole, truth = truth, np.full_like(truth, np.nan)
        truth[window] = whole[window]
        if kinds[1] == METRES:
            low, high = sample['depth_range']
            labels = f'{low:g} to {high:g} metres'
        else:
            low, high = RELATIVE_FLOOR * np.fmax.reduce(truth, axis=None, initial=0), np.inf
            labels = 'relative inverse depth'
        protocol = f'{labels}, {ALIGNMENTS[self.align]}, {CROPS[self.crop]}'
        valid = truth > low
        if not valid.any():
            return protocol, None
        prediction = align(prediction, truth, valid, self.align, *kinds).clip(low, high)
        scores = pixel_scores(prediction[valid], truth[valid])
        scores['edge_f1'] = edge_f1(prediction, truth.clip(low))
        if self.boundary:
            scores['boundary_f1'] = boundary_f1(prediction, truth.clip(low))
        return protocol, scores

    def compute_metrics(self, results: list[Result]) -> dict[str, Any]:
        ours = [result for result in results if result != _OTHER_SET]
        scored = [scores for _, scores in ours if scores]
        if not scored:
            which = f'of the set named {self.dataset!r} ' if self.dataset else ''
            raise InputError(f'No image {which}has a valid depth pixel, so there is no score.')
        protocols = sorted({protocol for protocol, _ in ours})
        if len(protocols) > 1:
            raise InputError(
                f'One average would mix protocols: {protocols}. Give each set its own metric, '
                'with dataset=NAME.'
            )
        protocol = f'{protocols[0]}, mean over {len(scored)} images'
        if len(scored) < len(ours):
            protocol += f' ({len(ours) - len(scored)} more have no valid pixel)'
        means = {key: float(np.mean([scores[key] for scores in scored])) for key in scored[0]}
        table = PrettyTable(list(means))
        table.add_row([f'{value:.4f}' for value in means.values()])
        print_log(f'{self.prefix or "depth"}: {protocol}\n{table}', 'current')
        return {**means, 'protocol': protocol}
