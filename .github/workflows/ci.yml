name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  # Every test and linter, but for the tests that read data which is not in the repository.
  all-tests:
    runs-on: ubuntu-latest
    container:
      image: python:3.11-bookworm
      # Some tests make network namespaces, and some wait for orphaned processes to be reaped.
      options: --privileged --init
    timeout-minutes: 45
    env:
      OUTSIDE_DATA: optional
      PIP_NO_CACHE_DIR: "1" # torch for Linux is several gigabytes
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a test builds the C device of 0.1.0
      - run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  # Each kind of command once, installed as a user installs it.
  smoke:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: >-
          python -m pip install --no-cache-dir ".[dashboard,gym,parquet,sweep,train]"
          hypothesis pytest pytest-timeout
      - run: python -m pytest "@tests/systems/smoke.txt"
