// Sigstore and GitHub's token service on loopback, from `@sigstore/mock`, for the real cosign to sign with.
// Usage: node sigstore.mjs FOLDER_WITH_NODE_MODULES OUT. It writes the root and cosign's config to OUT, and prints its address.
import { createHash, generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";

const [modules, out] = process.argv.slice(2);
const load = createRequire(join(modules, "index.js"));
const { initializeCA, initializeCTLog, fulcioHandler } = load("@sigstore/mock/dist/fulcio");
const { initializeTLog } = load("@sigstore/mock/dist/rekor");

const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", () => listening(undefined)));
const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

const newKeys = () => generateKeyPairSync("ec", { namedCurve: "P-256" });
const ctLog = await initializeCTLog(newKeys());
const authority = await initializeCA(newKeys(), ctLog);
const log = await initializeTLog(url, newKeys());
const fulcio = fulcioHandler(authority);

const validFor = { start: "2020-01-01T00:00:00Z" };
/** @param {Buffer} key */
const logWith = (key) => ({
  baseUrl: url,
  hashAlgorithm: "SHA2_256",
  publicKey: { rawBytes: key.toString("base64"), keyDetails: "PKIX_ECDSA_P256_SHA_256", validFor },
  logId: { keyId: createHash("sha256").update(key).digest("base64") },
});
const certChain = { certificates: [{ rawBytes: authority.rootCertificate.toString("base64") }] };
const root = {
  mediaType: "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
  certificateAuthorities: [{ subject: { organization: "mock", commonName: "mock" }, uri: url, certChain, validFor }],
  tlogs: [logWith(log.publicKey)],
  ctlogs: [logWith(ctLog.publicKey)],
};
const services = [{ url, majorApiVersion: 1, validFor, operator: "mock" }];
const config = {
  mediaType: "application/vnd.dev.sigstore.signingconfig.v0.2+json",
  caUrls: services,
  rekorTlogUrls: services,
  rekorTlogConfig: { selector: "ANY" },
};
writeFileSync(join(out, "trusted_root.json"), JSON.stringify(root));
writeFileSync(join(out, "signing_config.json"), JSON.stringify(config));

/**
 * The token of the job that the query describes.
 * @param {URLSearchParams} query
 */
function token(query) {
  const job = Object.fromEntries(query);
  const workflow = `${job.repository}/.github/workflows/${job.workflow}@${job.ref}`;
  const issuer = job.iss ?? "https://token.actions.githubusercontent.com";
  const claims = { ...job, iss: issuer, sub: `https://github.com/${workflow}`, workflow_ref: workflow };
  return [{ alg: "RS256" }, claims, "unsigned"].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
}

/**
 * What Rekor logs for a proposed entry: of an envelope, only digests and signatures.
 * @param {any} proposed
 */
function logged(proposed) {
  if (proposed.kind !== "dsse") return proposed;
  const { envelope, verifiers } = proposed.spec.proposedContent;
  const { payload, signatures } = JSON.parse(envelope);
  /** @param {Buffer | string} data */
  const hash = (data) => ({ algorithm: "sha256", value: createHash("sha256").update(data).digest("hex") });
  const signed = [{ signature: signatures[0].sig, verifier: verifiers[0] }];
  const spec = { envelopeHash: hash(envelope), payloadHash: hash(Buffer.from(payload, "base64")), signatures: signed };
  return { ...proposed, spec };
}

server.on("request", async (request, response) => {
  const { pathname, searchParams } = new URL(request.url ?? "/", url);
  const body = JSON.parse((await text(request)) || "{}");
  response.setHeader("content-type", "application/json");
  if (pathname === fulcio.path) {
    // cosign sends its token in a header, and the mock looks for it in the body.
    const credentials = { oidcIdentityToken: request.headers.authorization?.split(" ")[1] };
    response.end((await fulcio.fn(JSON.stringify({ ...body, credentials }))).response);
  } else if (pathname === "/token") {
    response.end(JSON.stringify({ value: token(searchParams) }));
  } else {
    const entry = await log.log(logged(body));
    response.writeHead(201, { etag: Object.keys(entry)[0] }).end(JSON.stringify(entry));
  }
});
console.log(url);
process.stdin.on("end", () => process.exit()).resume();
