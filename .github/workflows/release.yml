# Pushing a tag such as v0.1.0 makes a draft release. Started by hand, this only builds and checks.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        if: github.event_name == 'push'
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      # A container cannot register QEMU with the kernel, and inherits it from its host.
      - name: Let the kernel run aarch64 programs
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq qemu-user-static
      - name: Build and check
        run: docker run --rm --volume "$PWD:/src" debian:12 /src/scripts/release --with-source
      - uses: actions/upload-artifact@v4
        with:
          name: release
          if-no-files-found: error
          path: |
            dist/*.tar
            dist/*.tar.gz
            dist/*.whl
            dist/SHA256SUMS

  # On real processors of both kinds, and with the glibc 2.28 of RHEL 8.
  install:
    needs: build
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, architecture: x86_64 }
          - { runner: ubuntu-24.04-arm, architecture: aarch64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Install the wheel and analyze a kernel
        env:
          IMAGE: quay.io/pypa/manylinux_2_28_${{ matrix.architecture }}
        run: |
          printf '%s\n' '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"' 'copy:' \
            'v_mov_b32 v1, v0' 's_endpgm' >copy.s
          docker run --rm --volume "$PWD:/release" --workdir /release "$IMAGE" sh -ec '
            python3.12 -m venv /tmp/env
            /tmp/env/bin/pip install --no-index --find-links . kernwright
            /tmp/env/bin/kernwright analyze copy.s'

  publish:
    if: github.event_name == 'push'
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
