"""Networks and losses.

Shape letters: N batch, C channels, G channel groups, (h, w) an input's size, (H, W) an output's.
"""
