# A tag `vX.Y.Z` builds a binary for each platform, tries it, and drafts a release with them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      # The embedded packs must have the same bytes on every platform.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" --no-self-update
      - run: cargo +1.95 build --locked --profile dist --target "$TARGET"
      - run: .ci/smoke "target/$TARGET/dist/pack"
      - name: Archive
        run: |
          folder=pack-$TARGET
          mkdir "$folder"
          cp -R "target/$TARGET/dist/pack${{ runner.os == 'Windows' && '.exe' || '' }}" README.md LICENSE docs/man "$folder"
          tar -czf "$folder.tar.gz" "$folder"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: pack-*.tar.gz

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      # `gh attestation verify FILE --repo OWNER/REPO` then shows that this workflow built a file.
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: pack-*.tar.gz
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum pack-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag pack-*.tar.gz SHA256SUMS
