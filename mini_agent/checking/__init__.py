"""What v09 checks with: finding figures, matching them to sources, and reading outputs."""
