- id: scenario-check
  name: scenario check
  description: Fail when a test's steps differ from its markdown
  entry: scenario check
  language: python
  # A deleted or renamed file can break a test that did not change, so the whole suite is checked.
  pass_filenames: false
  always_run: true
