"""The JSON that every stored model carries: its network, preprocessing and outputs."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from mmbanks.core.errors import check_choice, reading
from mmbanks.core.files import StrPath, check_version
from mmbanks.core.kinds import DEPTH_KINDS
from mmbanks.core.preprocessing import check_size

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Description:
    model: dict[str, Any]  # the config of the network, with its normalisation
    size: int | None  # the input's short side; None if the test pipeline has no ResizeForNetwork
    multiple: int  # of each side of the input
    depth_kind: str | None
    classes: list[str] | None = None
    palette: list[list[int]] | None = None

    def to_json(self) -> str:
        return json.dumps({'format_version': FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str, source: StrPath) -> 'Description':
        with reading(source, "the model's description"):
            fields = json.loads(text)
            check_version(source, fields.pop('format_version'), FORMAT_VERSION)
            description = cls(**fields)
        check_choice(f'{source}: depth_kind', description.depth_kind, (*DEPTH_KINDS, None))
        check_size(description.multiple)
        return description
