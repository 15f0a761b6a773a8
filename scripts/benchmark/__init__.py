"""The benchmark of docs/reference/performance.md."""
