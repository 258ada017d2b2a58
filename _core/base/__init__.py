"""Plumbing that knows nothing of sessions: errors, limits, paths, times, text, workers and secret detection."""
