"""Photos, depth files, masks, lists and videos on disk. Nothing here imports torch."""
