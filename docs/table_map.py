"""Works out what each declared table reads, from the declarations alone."""

from collections.abc import Iterable, Iterator
from functools import cache

from jinja2 import nodes

from regretlab.jobs.intake import load_declarations
from regretlab.warehouse.declarations import SqlTable, Step, declared_tables, storage_of
from regretlab.warehouse.templates import ENVIRONMENT, FOLDERS, read_sql

INTRODUCTION = """\
# Map of the tables

Every table that a job can build, and the tables that it may read. Which it does read depends
on the settings. [Architecture](../architecture.md) explains the declarations, from which
`python -m docs.generate` writes this page.

`main` tables are [public](tables.md), `work` tables stay in the published file for its readers, a
`lookup` stays only if a published view reads it, and the others end with the job. The map leaves
out the tables that an oracle names in `oracles/kinds.py`.
"""


def table_map() -> str:
    load_declarations()
    sections: dict[str, list[str]] = {}
    for table, maker in declared_tables().items():
        if isinstance(maker, SqlTable):
            place = f"sql/{FOLDERS[maker.query.partition('/')[0]].name}"
            reads = _refs(f"{maker.query}.sql", None)
        else:
            place = maker.function.__module__.removeprefix("regretlab.").replace(".", "/") + ".py"
            reads = _reads_of(maker)
        storage = storage_of(table, maker).replace("temp", "")
        cells = [f"`{table}`", storage]
        cells.append(", ".join(f"`{name}`" for name in sorted(reads - {table})))
        heading = place if isinstance(maker, SqlTable) else "Made by Python steps"
        row = cells if isinstance(maker, SqlTable) else [*cells, f"`{place}`"]
        sections.setdefault(heading, []).append(f"| {' | '.join(row)} |")
    lines = [INTRODUCTION]
    for heading in sorted(sections, key=lambda name: (not name.startswith("sql"), name)):
        columns = ["Table", "Kept in", "Reads", *([] if heading.startswith("sql") else ["In"])]
        header = [f"| {' | '.join(columns)} |", "|---" * len(columns) + "|"]
        lines += [f"## {heading}", "", *header, *sorted(sections[heading]), ""]
    return "\n".join(lines)


def _reads_of(step: Step) -> set[str]:
    return {
        table
        for one in step.reads
        if not one.startswith("spark/")  # those read what their twins do
        for table in (_refs(f"{one}.sql", None) if "/" in one else [one])
    }


@cache
def _refs(template: str, macro: str | None) -> frozenset[str]:
    """The tables that a template names, or that one of its macros does, through any others."""
    tree = _parsed(template)
    macros = {node.name: node for node in tree.find_all(nodes.Macro)}
    if macro is not None and macro not in macros:
        return frozenset()
    body = macros[macro].body if macro else tree.body
    homes = {
        name: node.template.value for node in tree.find_all(nodes.FromImport) for name in node.names
    }
    homes |= dict.fromkeys(macros.keys() - {macro}, template)
    found = {
        call.args[0].value
        for call in _within(body, nodes.Call)
        if getattr(call.node, "name", None) == "ref" and isinstance(call.args[0], nodes.Const)
    }
    for name in {node.name for node in _within(body, nodes.Name)} & homes.keys():
        found |= _refs(homes[name], name)
    for included in _within(body, nodes.Include):
        found |= _refs(included.template.value, None)
    return frozenset(found)


@cache
def _parsed(template: str) -> nodes.Template:
    return ENVIRONMENT.parse(read_sql(template))


def _within(body: Iterable[nodes.Node], kind: type) -> Iterator:
    return nodes.Template(list(body)).find_all(kind)
