#!/bin/sh
# Tells a session that starts, or has just been compacted, about the project's open runs.
exec "$AGENT_PACK_BIN" crew status --re-entry
