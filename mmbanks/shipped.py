"""Where the configs that come with mmbanks are: in the wheel, or beside a checkout's package."""

from pathlib import Path

_IN_WHEEL = Path(__file__).parent / '.mim' / 'configs'
CONFIGS = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parent.parent / 'configs'
