name: verifygate
description: Show that a change is tested. Run it after the project and its test dependencies are installed.

inputs:
  stage:
    description: pr, pre-merge, nightly or pre-release. By default it follows the event.
    default: ""
  base:
    description: The branch or commit to compare with. By default it follows the event.
    default: ""
  args:
    description: More arguments for `verifygate check`, split at white space.
    default: ""
  shard:
    description: I/N, to run one share of the mutants. A later job with `merge` gives the verdict.
    default: ""
  merge:
    description: Set to true to merge the shards of this run instead of checking.
    default: "false"
  name:
    description: Tells apart the comments, caches and artifacts of several uses in one workflow.
    default: verifygate
  install:
    description: A pip requirement for verifygate. By default, the one on PATH or in .venv, or else this action's own.
    default: ""
  token:
    description: Posts the comment; empty for none. The step that runs the tests never gets it.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: setup
      name: Find or install verifygate
      shell: bash
      env:
        INSTALL: ${{ inputs.install }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        SHARD: ${{ inputs.shard }}
      run: |
        # In a container job, the checkout belongs to another user.
        git rev-parse --git-dir > /dev/null 2>&1 || git config --global --add safe.directory "$PWD"
        if [ -n "$INSTALL" ] || ! program=$(command -v verifygate || command -v "$PWD/.venv/bin/verifygate"); then
          if [ -z "$INSTALL" ] && [ ! -d "$GITHUB_ACTION_PATH/../../src/verifygate" ]; then
            echo "::error::verifygate is not installed. Add it to the test dependencies, or set the input 'install'."
            exit 2
          fi
          "$PYTHON" -m venv "$RUNNER_TEMP/verifygate"
          "$RUNNER_TEMP/verifygate/bin/python" -m pip install -q "${INSTALL:-$GITHUB_ACTION_PATH/../..[stacks]}"
          program=$RUNNER_TEMP/verifygate/bin/verifygate
        fi
        echo "program=$program" >> "$GITHUB_OUTPUT"
        echo "part=${SHARD:+-shard-${SHARD%/*}}" >> "$GITHUB_OUTPUT"

    - if: inputs.merge != 'true'
      uses: actions/cache/restore@v5
      with:
        path: |
          .verifygate/cache
          .verifygate/map
        key: ${{ inputs.name }}${{ steps.setup.outputs.part }}-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}${{ steps.setup.outputs.part }}-${{ runner.os }}-

    - if: inputs.merge == 'true'
      uses: actions/download-artifact@v7
      with:
        pattern: ${{ inputs.name }}-shard-*
        path: ${{ runner.temp }}/verifygate-shards

    - id: gate
      name: Run the gate
      shell: bash
      env:
        VERIFYGATE_INPUT_PROGRAM: ${{ steps.setup.outputs.program }}
        VERIFYGATE_INPUT_STAGE: ${{ inputs.stage }}
        VERIFYGATE_INPUT_BASE: ${{ inputs.base }}
        VERIFYGATE_INPUT_ARGS: ${{ inputs.args }}
        VERIFYGATE_INPUT_SHARD: ${{ inputs.shard }}
        VERIFYGATE_INPUT_MERGE: ${{ inputs.merge }}
        VERIFYGATE_INPUT_NAME: ${{ inputs.name }}
      run: |
        case "$GITHUB_EVENT_NAME:$GITHUB_REF" in
          pull_request*) usual="pr" ;;
          schedule:*) usual=nightly ;;
          *:refs/tags/*) usual=pre-release ;;
          *) usual=pre-merge ;;
        esac
        out=.verifygate/reports
        reports=(--json "$out/report.json" --html "$out/report.html" --sarif "$out/report.sarif" --junit "$out/junit.xml")
        read -r -d '' -a more <<< "$VERIFYGATE_INPUT_ARGS" || true
        rm -rf "$out" .verifygate/last.json
        status=0
        if [ "$VERIFYGATE_INPUT_MERGE" = true ]; then
          shopt -s nullglob
          shards=("$RUNNER_TEMP/verifygate-shards"/{"$VERIFYGATE_INPUT_NAME"-shard-*/,}report.jso[n])
          "$VERIFYGATE_INPUT_PROGRAM" merge "${shards[@]}" "${reports[@]}" || status=$?
        else
          "$VERIFYGATE_INPUT_PROGRAM" check ${VERIFYGATE_INPUT_BASE:+"$VERIFYGATE_INPUT_BASE"} --fetch \
            --stage "${VERIFYGATE_INPUT_STAGE:-$usual}" ${VERIFYGATE_INPUT_SHARD:+--shard "$VERIFYGATE_INPUT_SHARD"} \
            "${reports[@]}" "${more[@]}" || status=$?
        fi
        # A shard sees only part of the evidence, so its verdict is left to the merge.
        if [ -n "$VERIFYGATE_INPUT_SHARD" ] && { [ "$status" = 1 ] || [ "$status" = 3 ]; }; then status=0; fi
        exit "$status"

    - name: Comment on the pull request
      if: always() && inputs.shard == '' && inputs.token != ''
      continue-on-error: true
      shell: bash
      env:
        VERIFYGATE: ${{ steps.setup.outputs.program }}
        VERIFYGATE_TOKEN: ${{ inputs.token }}
        VERIFYGATE_COMMENT_KEY: ${{ inputs.name }}
      run: |
        if [ -f .verifygate/last.json ]; then "$VERIFYGATE" report --comment; fi

    - if: always() && inputs.merge != 'true'
      continue-on-error: true
      uses: actions/cache/save@v5
      with:
        path: |
          .verifygate/cache
          .verifygate/map
        key: ${{ inputs.name }}${{ steps.setup.outputs.part }}-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}

    - if: always()
      continue-on-error: true
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.name }}${{ steps.setup.outputs.part }}
        path: .verifygate/reports
        include-hidden-files: true
        overwrite: true
