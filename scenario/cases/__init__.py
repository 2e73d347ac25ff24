"""Case files: variants, binding, extractors and matchers."""
