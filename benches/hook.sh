#!/usr/bin/env bash
# Times the pre-tool hook with `guardrails` on, alone and among 50 packs, beside `/bin/true`.
# Usage: benches/hook.sh [PACK_BINARY]. Needs hyperfine 1.16 or later for its --input.
set -euo pipefail

# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"

mkdir "$scratch/home" "$scratch/project"
cd "$scratch/project"
isolated git init -q

for count in 1 50; do
  sources=(guardrails)
  for number in $(seq 2 "$count"); do
    isolated "$pack" new "../packs/p$number" >/dev/null
    sources+=("../packs/p$number")
  done
  isolated AGENT_PACK_HOME="$scratch/$count" "$pack" add "${sources[@]}" --allow-unsigned --agent claude >/dev/null 2>&1
done

payload() { printf '{"session_id":"s","cwd":"%s","tool_name":"Bash","tool_input":{"command":"%s"}}' "$PWD" "$1"; }
payload 'git push --force' | isolated "$pack" hook claude PreToolUse --home "$scratch/50" | grep -q deny
payload 'cd src && cargo test --lib 2>&1 | tail -n 20' >../payload.json

isolated hyperfine --shell=none --warmup 200 --runs 2000 --input ../payload.json \
  --command-name /bin/true /bin/true \
  --command-name 'guardrails' "$pack hook claude PreToolUse --home $scratch/1" \
  --command-name 'guardrails among 50 packs' "$pack hook claude PreToolUse --home $scratch/50"
