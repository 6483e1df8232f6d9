// Runs a pack's JavaScript reflexes on one tool call. The call comes on stdin, and the decisions
// go to stdout after a mark.
import { readFileSync, writeSync } from "node:fs";
import * as modules from "node:module";
import { pathToFileURL } from "node:url";

/** @type {{ call: Record<string, unknown>, scripts: { path: string, with: unknown }[], core: string, mark: string }} */
const { call, scripts, core, mark } = JSON.parse(readFileSync(0, "utf8"));

/** @param {string} source */
const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

// Hand-written reflexes import their helpers from agentreflex's own package.
const resolver = `export const resolve = (name, context, next) =>
  name === "@agentreflex/core" ? { url: ${JSON.stringify(asModule(core))}, shortCircuit: true } : next(name, context);`;
if (modules.registerHooks) modules.registerHooks(await import(asModule(resolver)));
else modules.register?.(asModule(resolver));

/** @param {{ path: string, with: unknown }} script */
async function decide(script) {
  try {
    const exported = await import(pathToFileURL(script.path).href);
    const reflex = exported.default ?? exported.reflex;
    if (!reflex) throw new Error("it exports no reflex");
    const context = { ...structuredClone(call), command: call.command ?? undefined, options: script.with ?? undefined };
    return (await reflex.onToolCall?.(context)) ?? { action: "pass" };
  } catch (error) {
    return { action: "failed", reason: String(error) };
  }
}

/** @type {unknown[]} */
const decisions = [];
for (const script of scripts) decisions.push(await decide(script));
// Whatever the reflexes printed goes out first, so that it cannot land inside our line.
process.stdout.write("", () => {
  writeSync(1, `\n${mark}${JSON.stringify(decisions)}\n`);
  process.exit(0);
});
