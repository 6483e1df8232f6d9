// An MCP server on stdio, with no dependencies. Standard output is the protocol, so log with console.error.
// Its `sandbox` in pack.json gives it no project files and no network: list there what it needs.
import { createInterface } from "node:readline";

const VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const countWords = {
  name: "count_words",
  description: "Count the words in a text",
  inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
};

/**
 * The result of a request, or its error.
 * @param {string} method
 * @param {{ protocolVersion?: string, name?: string, arguments?: { text?: unknown } }} params
 * @returns {object}
 */
function answer(method, params) {
  switch (method) {
    case "initialize": {
      const protocolVersion = VERSIONS.find((version) => version === params.protocolVersion) ?? VERSIONS[0];
      const serverInfo = { name: "PACK_NAME", version: "0.1.0" };
      return { result: { protocolVersion, capabilities: { tools: {} }, serverInfo } };
    }
    case "ping":
      return { result: {} };
    case "tools/list":
      return { result: { tools: [countWords] } };
    case "tools/call": {
      const text = params.arguments?.text;
      if (params.name !== countWords.name || typeof text !== "string") {
        return { error: { code: -32602, message: "Call count_words with a text." } };
      }
      const count = text.split(/\s+/).filter(Boolean).length;
      return { result: { content: [{ type: "text", text: `${count} words` }] } };
    }
    default:
      return { error: { code: -32601, message: `There is no method ${method}.` } };
  }
}

/** @param {object} message */
function send(message) {
  console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
}

for await (const line of createInterface({ input: process.stdin })) {
  let request;
  try {
    request = JSON.parse(line);
  } catch {
    send({ id: null, error: { code: -32700, message: "That is not JSON." } });
    continue;
  }
  // A notification has no id, and gets no answer.
  if (request?.id !== undefined) send({ id: request.id, ...answer(request.method, request.params ?? {}) });
}
