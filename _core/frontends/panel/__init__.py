"""The browser panel: a read-only view, on loopback, of the answers that the scripts give."""
