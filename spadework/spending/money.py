"""Money inside Spadework is a whole number of nanos: billionths of a dollar."""

from decimal import Decimal

NANOS_PER_USD = 10**9


def to_nanos(usd: Decimal | float) -> int:
    return round(Decimal(str(usd)) * NANOS_PER_USD)


def to_usd(nanos: int) -> float:
    """For output only."""
    return nanos / NANOS_PER_USD


def format_usd(usd: Decimal | float) -> str:
    if usd >= 1 or round(usd, 2) == usd:
        return f"${usd:,.2f}"
    return f"${usd:.4f}" if usd >= 0.001 else f"${usd:.6f}"
