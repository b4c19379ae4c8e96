"""Renders scenes with exact depth. Imports neither torch nor the host."""

from mmbanks.scenes.plain import CLASSES, render_scene, write_scenes

__all__ = ['CLASSES', 'render_scene', 'write_scenes']
