"""Checking that saved results, recovered files and archives are still what they claim to be."""
