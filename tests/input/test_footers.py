"""Parquet footers that other writers leave incomplete. Each is made by editing a sound one."""

import pyarrow as pa
import pyarrow.parquet as pq

from tests.input.samples import ROUNDS, ROWS, rounds_by_policy, write
from tests.support import MONDAY, day

MICROSECONDS = [int(pa.scalar(time).value) for time in ROUNDS["timestamp"]]


def write_edited(path, *edits, columns=ROUNDS):
    """Each edit replaces bytes of the footer, which is in Thrift's compact encoding."""
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, store_schema=False)
    whole = sink.getvalue().to_pybytes()
    start = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    footer = whole[start:-8]
    for old, new in edits:
        assert old in footer
        footer = footer.replace(old, new, 1)
    return write(path, whole[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")


def test_a_converted_type_is_utc_and_row_groups_are_counted(scan, tmp_path):
    # After the column's name: converted type TIMESTAMP_MICROS, then the logical type.
    converted = b"timestamp\x25\x14"
    legacy = write_edited(
        tmp_path / "logs/policy=legacy/0.parquet",
        (converted + b"\x4c\x8c\x12\x1c\x2c\0\0\0\0", converted),
    )
    assert (
        '"is_from_converted_type":true' in pq.read_metadata(legacy).schema[0].logical_type.to_json()
    )
    # The file's count of 6 rows, before its list of one row group.
    zoned = ROUNDS | {"timestamp": pa.array(MICROSECONDS, pa.timestamp("us", "UTC"))}
    uncounted = write_edited(
        tmp_path / "logs/policy=uncounted/0.parquet",
        (b"\x16\x0c\x19\x1c", b"\x16\x00\x19\x1c"),
        columns=zoned,
    )
    assert pq.read_metadata(uncounted).num_rows == 0
    done = scan(tmp_path / "logs", "--timezone", "America/New_York")
    assert rounds_by_policy(done) == {"legacy": ROWS, "uncounted": ROWS}


def test_statistics_that_are_only_bounds_do_not_stretch_the_period(scan, tmp_path):
    first, last = (value.to_bytes(8, "little") for value in (MICROSECONDS[0], MICROSECONDS[-1]))
    bound = int(pa.scalar(day(30)).value).to_bytes(8, "little")
    # max_value, min_value, and the flags that say that each is exact.
    exact = last + b"\x18\x08" + first + b"\x11\x11"
    log = write_edited(tmp_path / "log.parquet", (exact, bound + exact[8:-2] + b"\x12\x11"))
    done = scan(log, "--settle", "2min")  # counted back from the last round, at 00:05
    assert done.pairs("SELECT window_start, rounds FROM regret_by_window") == {MONDAY: 4}
