# A tag such as v0.1.0 becomes a GitHub release, with a binary for each system.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest Ubuntu on offer, so that the binary needs no recent glibc.
          - {os: ubuntu-22.04, system: linux-x86_64}
          - {os: ubuntu-22.04-arm, system: linux-aarch64}
          - {os: macos-latest, system: macos-aarch64}
          - {os: windows-latest, system: windows-x86_64}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable --no-self-update && cargo install --locked --path . --root stage
      - name: Check the version, and that the binary reads this repository's study to the same numbers
        run: |
          test "$(stage/bin/redteam --version)" = "redteam ${GITHUB_REF_NAME#v}"
          stage/bin/redteam verify
          stage/bin/redteam claims check
      - run: |
          cp LICENSE README.md stage/bin
          tar -czf "redteam-$SYSTEM.tar.gz" -C stage/bin .
        env:
          SYSTEM: ${{ matrix.system }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: redteam-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum redteam-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes redteam-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
