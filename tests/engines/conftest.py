import pytest

from regretlab.settings import Settings
from tests.engines.support import require_spark


@pytest.fixture(scope="session")
def spark():
    """A session that the scans borrow, since each start of Java takes ten seconds."""
    require_spark()
    from regretlab.scan.spark.session import spark_session

    with spark_session(Settings(logs="unused", threads=2)) as session:
        yield session


@pytest.fixture(params=["duckdb", "spark"])
def engine(request):
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param
