"""How the scan gets its Spark, and what it leaves behind."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.engines.support import QUICK_JAVA, free_ports, require_spark
from tests.parsing import parsed
from tests.support import COMMAND, FIXTURES

pytestmark = pytest.mark.slow

SCENARIO = FIXTURES / "three_policies"
CHECK = ["check", SCENARIO / "log.csv", "--oracle", SCENARIO / "mu.csv", "--engine", "spark"]


def refusal(*options, command=COMMAND, **variables):
    finished = subprocess.run(
        [*command, *CHECK, *options], env=os.environ | variables, capture_output=True, text=True
    )
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "Traceback" not in finished.stderr
    return finished.stderr


def test_the_callers_session_is_used_and_left_as_it_was(spark, tmp_path):
    from pyspark.sql import SparkSession

    context = spark.sparkContext
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    settings, jobs = spark.conf.getAll, set(context.statusTracker().getJobIdsForGroup())

    parsed(tmp_path, logs=SCENARIO / "log.csv", engine="spark")

    assert set(context.statusTracker().getJobIdsForGroup()) > jobs
    assert spark.conf.getAll == settings
    assert SparkSession.getActiveSession().conf.getAll == settings
    assert spark.sql("SHOW VIEWS").collect() == []
    assert spark.range(3).count() == 3


def test_local_mode_is_quiet_private_and_tidy(tmp_path):
    require_spark()
    folder, temporary = tmp_path / "working", tmp_path / "temporary"
    folder.mkdir()
    temporary.mkdir()
    listeners, children = set(), set()
    with psutil.Popen(
        [*COMMAND, *map(str, CHECK), "--json", "--threads", "1"],
        cwd=folder,
        env=os.environ | QUICK_JAVA | {"TMPDIR": str(temporary)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                children |= set(process.children(recursive=True))
                sockets = [one for child in process.children() for one in child.net_connections()]
                listeners |= {one.laddr.ip for one in sockets if one.status == "LISTEN"}
            time.sleep(0.2)
        output, errors = process.communicate()

    assert json.loads(output)["rounds"] == 18
    assert re.sub(rb"\d\d:\d\d:\d\d .*\n", b"", errors) == b""  # nothing but progress
    assert {address.removeprefix("::ffff:") for address in listeners} == {"127.0.0.1"}
    assert psutil.wait_procs(children, timeout=5)[1] == []
    assert [*folder.iterdir(), *temporary.iterdir()] == []


def test_without_pyspark():
    hidden = "import sys; sys.modules['pyspark'] = None; from regretlab.cli import main; main()"
    assert 'pip install ".[spark]"' in refusal(command=[sys.executable, "-c", hidden])


def test_without_java(tmp_path):
    require_spark()
    assert "needs Java 17" in refusal(JAVA_HOME=str(tmp_path))


@pytest.mark.parametrize("port", ["closed", "absent"])
def test_a_master_that_cannot_be_reached(port):
    require_spark()
    master = "spark://127.0.0.1" + (f":{free_ports(1)[0]}" if port == "closed" else "")
    assert f"Cannot reach the Spark master '{master}'" in refusal("--spark-master", master)
