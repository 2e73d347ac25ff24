"""Questions that need both the store and the suite as it is today."""
