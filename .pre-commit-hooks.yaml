- id: harness-gate
  name: harness gate
  description: Pass or fail the optimisation algorithms in a commit.
  entry: harness gate
  language: python
  files: (^|/)algorithms/[^._/].*\.py$
  # As in the README. A configuration that sets this key replaces the list.
  additional_dependencies: ["numpy<2.4"]
  # pre-commit would hide the output of a pass, which names the changes that were not judged.
  verbose: true
  # One command has all the cores, which keeps its timings fair.
  require_serial: true
