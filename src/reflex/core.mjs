// The helpers that reflexes import from `@agentreflex/core`, written to that package's documented behaviour.
import path from "node:path";

/** @type {<T>(reflex: T) => T} */
export const defineReflex = (reflex) => reflex;
export const pass = () => ({ action: "pass" });
/** @param {string} reason */
export const deny = (reason) => ({ action: "deny", reason });
/** @param {string} reason */
export const ask = (reason) => ({ action: "ask", reason });
/** @type {(args: object, reason?: string) => object} */
export const modify = (args, reason) => ({ action: "modify", args, reason });

const TOKEN = /(&&|\|\||[;|&\n])|(\d*[<>]+&?)|((?:'[^']*'?|"(?:\\[^]|[^"\\])*"?|\\[^]|[^\s;|&<>'"\\])+)/g;
const PIECE = /'([^']*)'?|"((?:\\[^]|[^"\\])*)"?|\\([^])|([^'"\\]+)/g;

/** @param {string} text */
const expand = (text) => text.replace(/\\(["\\$`])|\$\{\w+\}|\$\w+/g, (_, escaped) => escaped ?? "");

/**
 * Splits a line into its commands. Quotes are removed, and a variable becomes empty.
 * @param {string} line
 * @returns {{ argv: string[], raw: string }[]}
 */
export function parseCommand(line) {
  /** @type {string[][]} */
  const commands = [[]];
  for (const [, separator, redirection, word] of (line ?? "").matchAll(TOKEN)) {
    const unquoted = word?.replace(PIECE, (_, single, double, escaped, bare) => single ?? escaped ?? expand(double ?? bare));
    if (separator) commands.push([]);
    else commands[commands.length - 1].push(redirection ?? unquoted);
  }
  return commands.filter((argv) => argv.length > 0).map((argv) => ({ argv, raw: argv.join(" ") }));
}

/** @type {(glob: string, wildcards: Record<string, string>) => RegExp} */
const toRegExp = (glob, wildcards) =>
  new RegExp(`^${glob.replace(/\*\*\/|\*\*|[*?]|[.+^${}()|[\]\\]/g, (mark) => wildcards[mark] ?? `\\${mark}`)}$`, "s");

/** @type {(line: string, globs: string | string[]) => boolean} */
export function commandMatches(line, globs) {
  const lines = [line, ...parseCommand(line).map((command) => command.raw)];
  const patterns = [globs].flat().map((glob) => toRegExp(glob, { "**/": ".*/", "**": ".*", "*": ".*", "?": "." }));
  return patterns.some((pattern) => lines.some((text) => pattern.test(text)));
}

/** @param {string} glob */
export const pathGlobToRegExp = (glob) => toRegExp(glob, { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" });

/** @type {(file: string, globs: string | string[], cwd: string) => boolean} */
export function pathMatchesGlob(file, globs, cwd) {
  const relative = path.relative(cwd, path.resolve(cwd, file));
  const parts = relative.split(path.sep);
  if (parts[0] === ".." || path.isAbsolute(relative)) return false;
  return [globs].flat().some((glob) => pathGlobToRegExp(glob).test(parts.join("/")));
}
