"""The product: sturdier parts for the five stage files. docs/architecture.md has the map."""
