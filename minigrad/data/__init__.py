"""The built-in sample, and reading users' tables."""
