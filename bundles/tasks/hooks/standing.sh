#!/bin/sh
# Tells a session that starts, or has just been compacted, where the project's work stands.
lines=$("$AGENT_PACK_BIN" task status) || exit 1
[ -z "$lines" ] || printf '%s\n' "Tracked work in this project (the task_* tools change it; plan_brief has the details):" "$lines"
