"""What a number means. One of these travels with every label, checkpoint and prediction."""

METRES = 'metres'
RELATIVE = 'relative_inverse_depth'  # larger is nearer; scale and shift are unknown
CLASSES = 'classes'
DEPTH_KINDS = (METRES, RELATIVE)

VOID = 255  # the class label of a pixel that is neither trained on nor scored
