"""The language server: requests in, and what `checking` and `authoring` say out."""
