name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # .ci/run installs what it needs on Debian, as root. The tests make namespaces and mount a small disk.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade tests build the last release
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2 # for Helm, Node, llama.cpp and Ollama
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            /go
            ~/.cache/go-build
            ~/.cache/errand-ci
          key: ci-${{ hashFiles('go.sum', '.ci/*') }}
          restore-keys: ci-
      - run: .ci/run
