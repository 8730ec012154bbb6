# Add to .gitlab-ci.yml:  include: [{local: .gitlab/verifygate.yml}]
verifygate:
  image: python:3.12
  variables:
    VERIFYGATE_INSTALL: "" # a pip requirement for verifygate; empty if the test dependencies hold it
  rules:
    - if: $CI_MERGE_REQUEST_EVENT_TYPE == "merge_train"
      variables: { VERIFYGATE_STAGE: pre-merge }
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables: { VERIFYGATE_STAGE: pr }
    - if: $CI_PIPELINE_SOURCE == "schedule"
      variables: { VERIFYGATE_STAGE: nightly }
    - if: $CI_COMMIT_TAG
      variables: { VERIFYGATE_STAGE: pre-release }
  before_script:
    - python -m pip install -e . pytest
  script:
    - |
      program=verifygate
      if [ -n "$VERIFYGATE_INSTALL" ]; then
        own=$(mktemp -d)
        python -m venv "$own"
        "$own/bin/python" -m pip install -q "$VERIFYGATE_INSTALL"
        program=$own/bin/verifygate
      fi
      out=.verifygate/reports
      "$program" check --fetch --stage "$VERIFYGATE_STAGE" \
        --json "$out/report.json" --html "$out/report.html" --junit "$out/junit.xml"
  cache:
    key: verifygate-$CI_COMMIT_REF_SLUG
    paths: [.verifygate/cache, .verifygate/map]
    when: always
  artifacts:
    when: always
    paths: [.verifygate/reports]
    reports:
      junit: .verifygate/reports/junit.xml
