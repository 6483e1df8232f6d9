#!/usr/bin/env bash
# Times a `pack install` that has nothing to change, with 50 listed packs in five agents, beside `/bin/true`.
# Each pack is signed, in a repository of its own, and has a skill and a server. The repositories are gone by then.
# Usage: benches/restore.sh [PACK_BINARY]. Needs hyperfine.
set -euo pipefail

# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"

mkdir "$scratch/home" "$scratch/project"
cd "$scratch/project"
isolated git init -q
isolated "$pack" keygen --out ../key >/dev/null
isolated "$pack" trust add bench ../key.pub >/dev/null

sources=()
for number in $(seq 50); do
  name=p$number
  folder=$scratch/packs/$name
  mkdir -p "$folder/skill"
  printf -- '---\nname: %s\ndescription: Benchmark skill.\n---\nBody.\n' "$name" >"$folder/skill/SKILL.md"
  printf '{"name":"%s","version":"1.0.0","skills":[{"name":"%s","source":"skill"}],"mcp":{"%s":{"command":"cat"}}}' \
    "$name" "$name" "$name" >"$folder/pack.json"
  isolated "$pack" sign "$folder" --key ../key >/dev/null
  isolated git -C "$folder" init -q
  isolated git -C "$folder" add -A
  isolated git -C "$folder" -c user.name=bench -c user.email=bench@example.test commit -qm release
  sources+=("git+file://$folder")
done
isolated "$pack" add "${sources[@]}" --save --yes --agent claude,codex,gemini,opencode,copilot >/dev/null 2>&1
rm -rf "$scratch/packs" "$scratch/home/.cache"

isolated hyperfine --shell=none --warmup 20 --runs 300 \
  --command-name /bin/true /bin/true \
  --command-name 'pack install' "$pack install"
