"""What the end-to-end tests share. conftest.py offers it as fixtures."""
