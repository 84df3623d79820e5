"""`sql`."""

from typing import Annotated

from typer import Argument

from spadework.cli import options


def sql(query: Annotated[str, Argument(help="DuckDB SQL. Try: SHOW TABLES")], as_json: options.Json = False) -> None:
    """Query the ledger of runs, calls and costs."""
    from spadework.api.ledger import sql_rows
    from spadework.cli.ledger import print_rows

    print_rows(*sql_rows(query), as_json=as_json)


COMMANDS = {"Runs and costs": [sql]}
