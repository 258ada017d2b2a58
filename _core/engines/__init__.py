"""The work behind the larger questions: search, finding, recall, recovery, verifying, preserving and maps."""
