# Runs, on each system, the tests that can run there.
#
# Linux    The unit tests, the integration tests and the smoke test.
# macOS    The same, less the tests that are compiled only for Linux.
# Windows  The unit tests and the smoke test. The integration tests use Unix APIs, and compile to nothing there.
#
# The tests were written on Linux, and have not been run on macOS or Windows: some may assume Linux's paths or tools.
# The tests with real agents and the run under Wine need Debian, and are part of `.ci/run`.
name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      # The embedded packs must have the same bytes on every platform.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --no-self-update
      - run: cargo +1.95 build --locked
      - name: Smoke test
        run: .ci/smoke target/debug/pack
      - name: Unit tests
        run: cargo +1.95 test --locked --lib
      - name: Integration tests
        if: ${{ !cancelled() && runner.os != 'Windows' }}
        run: cargo +1.95 test --locked --test it
