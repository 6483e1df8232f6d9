// Runs as a session starts. In every agent, it reads and answers in Claude Code's hook JSON.
import { json } from "node:stream/consumers";

const event = /** @type {{ cwd: string }} */ (await json(process.stdin));
const additionalContext = `PACK_NAME: this session started in ${event.cwd}.`;
console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "SessionStart", additionalContext } }));
