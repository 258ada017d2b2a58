"""Archives: compressed mirrors of stores, which every adapter reads as it reads the stores themselves."""
