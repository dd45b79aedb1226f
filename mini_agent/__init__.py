"""What the stages need but no chapter explains: settings, the console, file formats."""
