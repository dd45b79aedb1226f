"""What v12 stands on: DBOS's set-up, saved state, and the two places where its tasks run."""
