"""Effort levels: versioned bundles of models, budgets, tools and prompts."""
