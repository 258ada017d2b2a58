"""Execution maps: events -> spans (threads) -> lanes and links -> a folded time axis -> a page or Mermaid."""
