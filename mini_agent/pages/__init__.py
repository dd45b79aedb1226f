"""Any file as pages: to convert, join, split or look at."""
