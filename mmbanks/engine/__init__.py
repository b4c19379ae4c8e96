"""The runner, hooks and wrappers that the host lacks."""
