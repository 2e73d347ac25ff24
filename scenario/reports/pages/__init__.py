"""Results as HTML: the page of a run, that of coverage, and the parts that the site shares."""
