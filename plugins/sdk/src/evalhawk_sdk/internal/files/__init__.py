"""How users' files are read and written."""
