"""Exact search: what matches, and which stored bytes cannot."""
