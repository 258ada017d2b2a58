"""The plain data that the layers pass around: stores, sessions, events, citations, scopes and answers."""
