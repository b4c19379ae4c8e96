"""Plain helpers that every layer shares. Nothing here imports torch or the host."""
