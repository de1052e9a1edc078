"""The checks, by what they look at. They are found by themselves; see `gate.declaring`."""
