"""The library behind every script. references/architecture.md describes its layers.

Data flows one way: discovery -> containers -> adapters -> cited events -> questions -> rendering.
"""

__version__ = "1.1.0"
