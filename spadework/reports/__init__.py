"""Self-contained HTML pages: no script, nothing loaded from elsewhere, and every outside text escaped."""
