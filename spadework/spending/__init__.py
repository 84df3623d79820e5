"""Money is reserved before it is spent. Every model, search and fetch call goes through `meter.metered`."""
