"""The value `units`: how far users who come back inflate each variance. Only under --unit."""

from regretlab.analysis.units import by_sql, in_rounds
from regretlab.scan.engine import Engine
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

Units = in_rounds.UnitsInRounds | by_sql.UnitsBySql


@step(reads=[*in_rounds.READS, *by_sql.READS])
def units(db: Database, engine: Engine) -> Units:
    if engine.parses_units:
        return in_rounds.UnitsInRounds(db, engine.settings, db.value("rounds"))
    return by_sql.UnitsBySql(db, engine)
