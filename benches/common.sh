# shellcheck shell=bash
# Sourced by each benchmark. It gives `pack`, the binary named or a release build, and `scratch`, a folder for this run.

root=$(cd "$(dirname "$0")/.." && pwd)
[ $# -gt 0 ] || cargo build --quiet --release --manifest-path "$root/Cargo.toml"
# shellcheck disable=SC2034 # The benchmarks use it.
pack=$(realpath "${1:-$root/target/release/pack}")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
isolated() { env -i PATH="$PATH" HOME="$scratch/home" "$@"; }
