name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run lint

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      # Before the tests, which install a newer bash: on macOS this is the one run under the system's own.
      - run: scripts/smoke.sh
      - run: scripts/test.sh
      - run: scripts/test.sh --newest-tmux
