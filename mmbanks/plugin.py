"""Importing this module registers all of mmbanks with MMSegmentation."""

import mmbanks.engine  # noqa: F401
