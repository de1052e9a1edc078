"""The sizes past which a log is refused, because it is almost surely mapped wrongly."""

PAIRS = 2_000_000
WINDOWS = 20_000
POLICIES = 200
SEGMENTS = 10_000
