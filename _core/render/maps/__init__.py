"""An execution map as an HTML page or as Mermaid text."""
