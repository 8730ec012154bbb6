- id: verifygate
  name: verifygate
  description: Show that the change is tested before it is pushed.
  entry: verifygate check --fetch --stage pr
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: 3.2.0
