"""Reading and writing weights. Nothing in a weights file is ever executed."""
