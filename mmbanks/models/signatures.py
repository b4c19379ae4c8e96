"""The options that a config's `type` takes, found without building it."""

import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

from mmseg import registry

from mmbanks.imports import quiet_host
from mmbanks.models.backbones import import_mmpretrain

NO_DEFAULT = inspect.Parameter.empty

_REGISTRIES = (
    'MODELS', 'DATASETS', 'TRANSFORMS', 'DATA_SAMPLERS', 'METRICS', 'HOOKS', 'LOOPS',
    'OPTIM_WRAPPERS', 'OPTIMIZERS', 'PARAM_SCHEDULERS', 'VISUALIZERS', 'VISBACKENDS',
)  # fmt: skip

# Where `**options` go, when that is not to a base class.
_PASSED_ON = {
    'BankRefineHead': 'mmbanks.nn:BankDecoder',
    'DINOv2': 'mmbanks.networks.dinov2:DINOv2',
    'RepViT': 'mmbanks.models.repvit:RepViT',
    'TimmMuon': 'timm.optim:Muon',
}


def options_of(kind: object) -> dict[str, Any] | None:
    """{option: default} of a registered name, or None where that cannot be known.

    Looking a name up can import it, so `kind` must never come from a weights file.
    """
    if not isinstance(kind, str):
        return None
    if kind == 'RepViT':
        import_mmpretrain()
    with quiet_host():
        found = next(
            filter(None, (getattr(registry, name).get(kind) for name in _REGISTRIES)), None
        )
    if kind in _PASSED_ON:
        return parameters(pkgutil.resolve_name(_PASSED_ON[kind])) | parameters(found)
    return parameters(found) if inspect.isclass(found) else None


def parameters(target: Any) -> dict[str, Any]:
    """{name: default} of a function, or of a class and the bases that get its `**options`."""
    functions: list[Callable] = [target]
    if inspect.isclass(target):
        functions = [vars(base)['__init__'] for base in target.__mro__ if '__init__' in vars(base)]
    found: dict[str, Any] = {}
    for function in functions:
        own = inspect.signature(function).parameters.values()
        named = (p for p in own if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
        found = {p.name: p.default for p in named if p.name != 'self'} | found
        if all(p.kind != p.VAR_KEYWORD for p in own):
            break
    return found
