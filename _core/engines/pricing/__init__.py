"""Estimating what requests cost: from the person's own price file, or else from the genai-prices table."""

from .prices import Prices

__all__ = ["Prices"]
