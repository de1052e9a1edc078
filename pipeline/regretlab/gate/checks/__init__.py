"""One file for each check. They are found by themselves; see `gate.declaring`."""
