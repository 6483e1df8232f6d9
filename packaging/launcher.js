#!/usr/bin/env node
// The npm package's command. It starts the binary in this platform's package. Agents run that binary directly.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");

/**
 * @param {string} message
 * @param {string} hint
 * @returns {never}
 */
function fail(message, hint) {
  console.error(`error: ${message}\nhint: ${hint}`);
  process.exit(1);
}

/** @returns {string} */
function findBinary() {
  const name = `agent-pack-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/bin/pack${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${name}, which holds the binary, is not installed`,
      "install again with optional dependencies; where there is no such package, or no glibc, build `pack` with cargo",
    );
  }
}

const binary = findBinary();
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start \`${binary}\`: ${error.message}`, "install agent-pack again"));

// A terminal sends Ctrl-C to both processes, and a second one would cut short what `pack` does about the first.
const hasTerminal = [0, 1, 2].some(isatty);
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => (signal === "SIGINT" && hasTerminal) || child.kill(signal));
}
child.on("exit", (code, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exit(signal ? 128 + constants.signals[signal] : code);
});
