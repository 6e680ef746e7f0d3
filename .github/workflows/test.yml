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

  other-tmux:
    runs-on: ubuntu-latest
    # Debian, from whose unstable branch the newest tmux comes. Its init collects the processes that tests leave.
    container:
      image: rust:latest
      options: --init
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update -qq
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      - run: scripts/test.sh --newest-tmux
      - run: scripts/test.sh --oldest-tmux clos selectors each_line_once

  real-iterm2:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update
      - uses: Swatinem/rust-cache@v2
      - run: scripts/smoke-in-iterm2.sh
