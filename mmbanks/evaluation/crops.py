"""The regions that published protocols score."""

from mmbanks.errors import InputError

# Fractions of the height, then of the width.
_KITTI_CROPS = {
    'garg': (0.40810811, 0.99189189, 0.03594771, 0.96405229),
    'eigen_kitti': (0.3324324, 0.91351351, 0.0359477, 0.96405229),
}
CROPS = {
    None: 'no crop',
    'eigen': 'Eigen crop',
    'garg': 'Garg crop',
    'eigen_kitti': 'Eigen crop for KITTI',
}


def crop_window(crop: str | None, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Rows and columns of an (H, W) label."""
    if crop is None:
        return slice(None), slice(None)
    if crop == 'eigen':
        if shape != (480, 640):
            raise InputError(
                f"crop='eigen' is defined for NYU's 480x640 labels, not for {shape}. "
                "Use crop=None, or 'garg' or 'eigen_kitti' for KITTI."
            )
        return slice(45, 471), slice(41, 601)
    top, bottom, left, right = _KITTI_CROPS[crop]
    height, width = shape
    rows = slice(int(top * height), int(bottom * height))
    return rows, slice(int(left * width), int(right * width))
