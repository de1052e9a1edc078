"""What a job says about one file does not depend on which files were scanned together."""

import pytest

from regretlab.errors import InputError
from tests.support import simulate, write_parquet


@pytest.fixture
def logs(tmp_path):
    """Nine small files. Each change sets a `column` in some `rows` of the file of one `day`."""

    def write(*changes):
        days = [simulate(days=1, rounds=30, start=number) for number in range(9)]
        for day, column, rows, value in changes:
            for row in rows:
                days[day][column][row] = value
        for number, log in enumerate(days):
            write_parquet(tmp_path / "logs" / f"{number}.parquet", log)
        return tmp_path / "logs"

    return write


def places(done):
    return [(one.file[-9:], one.file_row) for one in done.ledger.examples]


def test_examples_come_from_the_first_five_files(scan, logs):
    done = scan(logs(*((day, "reward", [day], 7) for day in range(9))))
    assert places(done) == [(f"{day}.parquet", day + 1) for day in range(5)]


def test_examples_begin_in_a_file_that_was_scanned_apart(scan, logs):
    done = scan(logs((2, "timestamp", [0], None), (6, "reward", range(25), None)))
    assert places(done) == [("2.parquet", 1), *(("6.parquet", row) for row in range(1, 20))]


def test_the_range_of_rewards_is_that_of_the_files_affected(gate, logs):
    done = gate(logs((3, "reward", range(30), 5), (8, "reward", range(30), 2)))
    assert (
        "Rewards in the files affected run from 2 to 5." in done.check("reward_bounds")["message"]
    )


@pytest.mark.parametrize("options", [(), ("--id", "key")])
def test_a_failure_names_its_file(scan, logs, tmp_path, options):
    (config := tmp_path / "job.toml").write_text(
        """derive.key = "CASE WHEN reward = 7 THEN CAST(action AS INT) END"\nsegment = "key\""""
    )
    with pytest.raises(InputError, match=r"Cannot read \S*5\.parquet: "):
        scan(logs((5, "reward", [4], 7)), "--config", config, *options)
