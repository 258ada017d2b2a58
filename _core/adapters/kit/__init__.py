"""What the adapters share, so that a family states only what is particular to its format."""
