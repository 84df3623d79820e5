"""How Spadework uses Prefect: the private server, calling flows, task results and artifacts."""
