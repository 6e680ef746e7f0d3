name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update
      - name: Check that the tag names the crate's version
        run: test "$GITHUB_REF_NAME" = "v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')"
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/wheels.sh
      - run: scripts/check-install.sh
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  # The macOS wheels were linked on Linux, so a Mac must run them before anyone else does.
  run-on-macos:
    needs: wheels
    runs-on: macos-latest
    timeout-minutes: 30
    strategy:
      matrix:
        # x86_64 runs under Rosetta.
        architecture: [arm64, x86_64]
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Smoke-test the wheel's binary
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
        run: |
          unzip -j dist/*macosx*"$ARCHITECTURE".whl '*/scripts/mcp-server-iterm2' -d "$RUNNER_TEMP"
          scripts/smoke.sh "$RUNNER_TEMP/mcp-server-iterm2"

  release:
    needs: [test, run-on-macos]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Attach the wheels and bundles to a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cd dist
          sha256sum ./*.whl ./*.mcpb ./*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
