# For .pre-commit-config.yaml. Then run: pre-commit install --hook-type pre-push
repos:
  - repo: local
    hooks:
      - id: verifygate
        name: verifygate
        entry: verifygate check --fetch --stage pr
        language: system
        stages: [pre-push]
        pass_filenames: false
        always_run: true
