// Written by `pack`, and removed with the last pack that needs it.
import { execFile } from "node:child_process";

const [program, ...words] = ["pack", "hook", "AGENT", "EVENT"];

/** @typedef {{ mcp?: Record<string, unknown> }} Config */

/**
 * Asks `pack` about one event. A `pack` that is missing or broken has nothing to say.
 * @param {string} event
 * @param {string} cwd
 * @returns {Promise<Config>}
 */
function ask(event, cwd) {
  const args = words.map((word) => (word === "EVENT" ? event : word));
  return new Promise((resolve) => {
    const child = execFile(program, args, { cwd }, (error, output) => {
      try {
        resolve(error ? {} : JSON.parse(output));
      } catch {
        resolve({});
      }
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify({ cwd }));
  });
}

/** @param {{ directory: string }} session */
export const Pack = async ({ directory }) => ({
  /** @param {Config} config */
  async config(config) {
    const added = await ask("config", directory);
    // The user's own entries come last, so they win a clash.
    config.mcp = { ...added.mcp, ...config.mcp };
  },
});
