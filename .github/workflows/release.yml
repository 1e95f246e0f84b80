# Builds and tests each system's files on its own runner. A tag also makes a draft release of them.
name: Release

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
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install Rust
        env:
          TARGET: ${{ matrix.target }}
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"

      - name: Name the version, and the folder that its files will be in
        id: release
        run: |
          package=$(cargo pkgid --locked --package orogen)
          version=${package##*[#@]}
          if [[ $GITHUB_REF_TYPE == tag && $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is not v$version, which Cargo.toml names."
            exit 1
          fi
          url=$(python -c 'import pathlib; print(pathlib.Path("target/dist").absolute().as_uri())')
          printf 'version=%s\nurl=%s\n' "$version" "$url" >> "$GITHUB_OUTPUT"

      - name: Install the GNU tools that the cases use
        if: runner.os == 'macOS'
        run: |
          brew install coreutils gnu-sed
          for package in coreutils gnu-sed; do echo "$(brew --prefix "$package")/libexec/gnubin"; done >> "$GITHUB_PATH"

      # Without CI, a test whose server or peer this system lacks is listed as skipped.
      # Windows cannot relink a running xtask, so Cargo runs the tests itself.
      - name: Test
        run: |
          cargo xtask setup || true
          env -u CI cargo test --locked --workspace --no-fail-fast

      - name: Build, and install in each way
        run: cargo xtask dist

      - name: Install through the action
        uses: ./
        with:
          version: ${{ steps.release.outputs.version }}
          download-url: ${{ steps.release.outputs.url }}
          link-as: terraform tofu

      - name: Apply the example under a peer's name
        run: tofu -chdir=examples/hello apply -auto-approve

      - name: Apply it on an old image and on a musl one
        if: runner.os == 'Linux'
        run: |
          for image in centos:7 alpine:3; do
            docker run --rm --network none --volume "$(command -v orogen):/bin/orogen:ro" \
              --volume "$PWD/examples/hello/main.tf:/hello/main.tf:ro" --workdir /hello "$image" orogen apply -auto-approve
          done

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: target/dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: parts

      - name: Gather the files under one list of checksums
        run: |
          mkdir release
          cp parts/*/orogen-* release
          cat parts/*/SHA256SUMS > release/SHA256SUMS
          cd release
          sha256sum --check SHA256SUMS

      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" release/* --draft --verify-tag --title "Orogen $GITHUB_REF_NAME" --notes "See CHANGELOG.md."
