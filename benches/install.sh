#!/usr/bin/env bash
# Times `pack add` of 17 skills (400 files, 12 MB) into five agents, beside one `cp -r` of them.
# Usage: benches/install.sh [PACK_BINARY]. Needs hyperfine.
set -euo pipefail

# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"
hyperfine=$(command -v hyperfine)

cd "$scratch"

for skill in $(seq 17); do
  mkdir -p "skills/skill-$skill/"{references,scripts}
  printf -- '---\nname: skill-%s\ndescription: Benchmark skill.\n---\nBody.\n' "$skill" >"skills/skill-$skill/SKILL.md"
done
folders=(references scripts)
for file in $(seq 383); do
  head -c 23200 /dev/urandom | base64 >"skills/skill-$((file % 17 + 1))/${folders[file % 2]}/$file.md"
done

# Each run gets new folders. Deleting the old ones first would time the file system's clean-up.
fresh="sh -c 'mv run \$(mktemp -d old.XXXXXX); mkdir -p run/home; git init -q run/project; sync'"
inside="env -C run/project HOME=$scratch/run/home"
mkdir run
env -i PATH="$PATH" HOME="$scratch" "$hyperfine" --shell=none --warmup 3 --runs 20 --prepare "$fresh" \
  --command-name 'cp -r' "$inside cp -r ../../skills copy" \
  --command-name 'pack add' "$inside $pack add ../../skills --allow-unsigned --agent claude,codex,gemini,opencode,copilot"
