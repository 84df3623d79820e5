"""`doctor` and `prune`."""

from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from spadework.cli import options
from spadework.cli.terminal import show, show_json, show_table

STYLES = {"ok": "green", "unchecked": "dim", "warning": "yellow", "problem": "bold red"}


def doctor(as_json: options.Json = False) -> None:
    """Check keys, prices, providers, files, the Prefect server and the ledger. It spends nothing."""
    from spadework.care.doctor import doctor

    checks = doctor()
    for check in checks:
        if as_json:
            show_json(asdict(check))
            continue
        show(f"{check.verdict:<10}{check.subject:<11}{check.detail}", STYLES[check.verdict])
        if check.mend:
            show(f"{'':<21}{check.mend}")
    raise Exit(int(any(check.verdict == "problem" for check in checks)))


def prune(
    older_than: Annotated[str, Option(help="Keep what was used more recently than this.", metavar="AGE")] = "30d",
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    as_json: options.Json = False,
) -> None:
    """Free old pages, step results and Prefect history. The ledger, answers and unfinished work stay."""
    from rich.filesize import decimal

    from spadework.care.prune import prune

    pruned = prune(older_than, dry_run=dry_run)
    if as_json:
        return show_json(asdict(pruned))
    if rows := [(name.replace("_", " "), f"{count:,}") for name, count in pruned.counts.items() if count]:
        show_table(["would free" if dry_run else "freed", "count"], rows, right=["count"])
        show(f"\nAbout {decimal(pruned.bytes)}.")
    else:
        show(f"Nothing to free that is older than {older_than}.")
    for note in pruned.notes:
        show(note, "yellow")
