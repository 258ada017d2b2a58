"""Answers as text and pages. Nothing here reads a store."""
