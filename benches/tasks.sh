#!/usr/bin/env bash
# Times `task claim`, `task done` and `task ready` in a shared store of 10,000 and of 100,000 tasks, beside `/bin/true`.
# Usage: benches/tasks.sh [PACK_BINARY]. Needs hyperfine.
set -euo pipefail

# shellcheck source=benches/common.sh
source "$(dirname "$0")/common.sh"

for count in 10000 100000; do
  mkdir -p "$scratch/home" "$scratch/$count"
  cd "$scratch/$count"
  isolated git init -q
  # Every second task waits on the one before it.
  seq "$count" | awk 'BEGIN { print "tasks:" }
    { printf "- { id: n%d, title: Step %d of the work, priority: %d, dependsOn: [%s] }\n", $1, $1, $1 % 5, $1 % 2 ? "" : "n" ($1 - 1) }' >plan.yaml
  isolated "$pack" plan init --store shared --create-id big --manifest ./plan.yaml >/dev/null

  # Before each timed `done`, its task is started again, which holds its dependant up again.
  middle=big/t$((count / 2 + 1))
  isolated hyperfine --shell=none --warmup 100 --runs 1000 \
    --prepare /bin/true --command-name /bin/true /bin/true \
    --prepare /bin/true --command-name "claim, $count tasks" "$pack task claim --assignee me" \
    --prepare "$pack task start $middle --assignee me" --command-name "done, $count tasks" "$pack task done $middle --assignee me" \
    --prepare /bin/true --command-name "ready, $count tasks" "$pack task ready --limit 20"
done
