"""`check`, `list` and `show`, and the check that the language server keeps up to date."""
