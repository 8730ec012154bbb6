name: verifygate

# The event picks the stage.
on:
  pull_request: # pr
    types: [opened, edited, reopened, synchronize]
  merge_group: # pre-merge
  schedule: # nightly
    - cron: "17 3 * * *"
  push: # pre-merge, which saves the cache and the map that pull requests restore; on a tag, pre-release
    branches: ["main"]
    tags: ["v*"]

permissions:
  contents: read

concurrency:
  group: verifygate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false # or the tests could read the token from .git/config
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the project and what its tests need
        run: python -m pip install -e . pytest
      - uses: ./.github/actions/verifygate
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}

  verifygate:
    needs: shard
    if: always() # a skipped job would count as a pass; an absent shard must not
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false # or the tests could read the token from .git/config
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the project and what its tests need
        run: python -m pip install -e . pytest
      - uses: ./.github/actions/verifygate
        with:
          merge: true
