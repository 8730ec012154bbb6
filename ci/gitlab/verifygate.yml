# Add to .gitlab-ci.yml:  include: [{local: .gitlab/verifygate.yml}]
# The job joins the pipelines that the project has, and starts none of its own.
verifygate:
  image: python:3.12
  stage: .post # every pipeline has this one
  needs: []
  variables:
    VERIFYGATE_INSTALL: "" # a pip requirement for verifygate; empty if the test dependencies hold it
  before_script:
    - python -m pip install -e . pytest
  script:
    - |
      (
        if [ -n "$VERIFYGATE_INSTALL" ]; then
          own=$(mktemp -d)
          if python -c "import sys; sys.exit(sys.version_info < (3, 11))"; then
            python -m venv "$own"
          else # the project's Python is too old for verifygate itself
            python -m pip install -q --target "$own.uv" uv
            "$own.uv/bin/uv" venv -q --seed --no-project --python ">=3.11" "$own"
          fi
          "$own/bin/python" -m pip install -q "$VERIFYGATE_INSTALL"
          program=$own/bin/verifygate
        elif ! program=$(command -v verifygate || command -v "$PWD/.venv/bin/verifygate"); then
          echo "verifygate is not installed. Add it to the test dependencies, or set VERIFYGATE_INSTALL."
          exit 2
        fi
        case "$CI_MERGE_REQUEST_EVENT_TYPE:$CI_PIPELINE_SOURCE:$CI_COMMIT_TAG:$CI_COMMIT_BRANCH" in
          merge_train:*) usual=pre-merge ;;
          *:schedule:*) usual=nightly ;;
          *:*:?*:*) usual=pre-release ;;
          *:"$CI_DEFAULT_BRANCH") usual=pre-merge ;;
          *) usual="pr" ;;
        esac
        out=.verifygate/reports
        "$program" check --fetch --stage "${VERIFYGATE_STAGE:-$usual}" \
          --json "$out/report.json" --html "$out/report.html" --junit "$out/junit.xml"
      )
  cache:
    key: verifygate-$CI_COMMIT_REF_SLUG
    fallback_keys: ["verifygate-main"]
    unprotect: true # or no other branch could read the default branch's
    paths: [.verifygate/cache, .verifygate/map]
    when: always
  artifacts:
    when: always
    paths: [.verifygate/reports]
    reports:
      junit: .verifygate/reports/junit.xml
