"""The library behind every script.

Data flows one way: discovery -> containers -> adapters -> cited events -> questions -> rendering.
"""
