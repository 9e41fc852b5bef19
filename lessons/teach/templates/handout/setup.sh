#!/usr/bin/env bash
# Gradescope runs this once, to build the image. It builds all that every submission needs, and
# draws the secret seed, which so exists only in the image.
set -euo pipefail
export PATH="$HOME/.cargo/bin:$PATH"

if ! command -v cc || ! command -v curl; then
    apt-get update
    apt-get install --yes --no-install-recommends build-essential ca-certificates curl
fi
if ! command -v cargo; then
    curl --proto '=https' --silent --show-error --fail https://sh.rustup.rs |
        sh -s -- -y --profile minimal --default-toolchain RUST_VERSION
fi

cd "${AUTOGRADER:-/autograder}/source/course"
mkdir -p target/empty
cargo vramlings grade target/empty ARGUMENTS
