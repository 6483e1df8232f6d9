# Written by `pack new --ci`. Push a tag such as v1.2.0, and this checks, tests, signs and releases it, with no key.
# The signature goes into one more commit, tagged signed/v1.2.0, where `pack add` finds it. No branch changes.
name: release

on:
  push:
    tags: [@TAGS@]

permissions: {}

env:
  # A pack, or a folder that holds several.
  PACKS: @FOLDER@
  # What `cargo install` takes `pack` from. `--git URL --rev COMMIT` does too.
  PACK_FROM: agent-pack@@VERSION@

defaults:
  run:
    shell: bash

jobs:
  # The pack's own programs run here, where they can neither sign nor push.
  test:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with: { submodules: recursive, lfs: true, persist-credentials: false }
      - name: Install pack
        run: xargs cargo install --locked <<<"$PACK_FROM"
      - run: pack check "$PACKS"
      - run: pack test "$PACKS"

  release:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with: { submodules: recursive, lfs: true }
      - uses: sigstore/cosign-installer@v4.0.0
      - name: Install pack
        run: xargs cargo install --locked <<<"$PACK_FROM"
      - run: pack sign "$PACKS" --keyless
      - name: Tag the signed commit
        run: |
          git add --update
          git add --force -- ':(glob)**/pack.sum' ':(glob)**/pack.sigstore.json'
          git -c user.name=github-actions -c user.email=github-actions@github.com commit --message "Sign $GITHUB_REF_NAME"
          git tag "signed/$GITHUB_REF_NAME"
      - name: Verify it as users will get it, and build the bundles
        run: |
          mkdir "$RUNNER_TEMP/bundles"
          git diff --name-only -z HEAD^ -- ':(glob)**/pack.sigstore.json' | while IFS= read -r -d '' signature; do
            folder=$(dirname "$signature")
            pack inspect "git+file://$PWD//$folder#signed/$GITHUB_REF_NAME"
            pack build "$folder" --out "$RUNNER_TEMP/bundles"
          done
      - name: Release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          git push origin "refs/tags/signed/$GITHUB_REF_NAME"
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --generate-notes
          gh release upload "$GITHUB_REF_NAME" "$RUNNER_TEMP"/bundles/*.pack --clobber
