"""Readers for the kinds of file that stores are made of. They know no harness."""
