"""Finding the sessions in scope, and reading them."""
