"""The optional index for recall by meaning. It proposes candidates, and never decides that something is absent."""
