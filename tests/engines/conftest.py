from contextlib import ExitStack

import pytest

from regretlab.settings import Settings
from tests.engines.support import QUICK_JAVA, require_spark


@pytest.fixture(scope="session")
def spark():
    """A session that the scans borrow, since each start of Java takes ten seconds."""
    require_spark()
    from regretlab.scan.spark.session import spark_session

    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in QUICK_JAVA.items():
                patch.setenv(name, value)
            session = stack.enter_context(spark_session(Settings(logs="unused", threads=2)))
        yield session


@pytest.fixture(params=["duckdb", "spark"])
def engine(request):
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param
