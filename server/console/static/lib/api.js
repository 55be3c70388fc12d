// Calls to the server: the Connect protocol, in JSON, with the session's proof.
/** @import { Input, Method, Output, User } from "api" */

const PROOF = "toolgate-proof";
/** Why the last session ended, for the other tabs. */
const ENDED = "toolgate-ended";
const TIMEOUT_MS = 30_000;
const ENVELOPE_BYTES = 5;
const END_OF_STREAM = 2;

/** A failed call. Its code is Connect's, such as not_found. */
export class Failure extends Error {
  /** @param {{code?: string, message?: string}} error */
  constructor({ code = "unknown", message = code }) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export const failedWith = (error, code) => error instanceof Failure && error.code === code;

/** What the page does when the server cannot answer or can again (with no reason), and when the session ends. */
export const listeners = {
  /** @type {(reason?: string) => void} */
  away: () => undefined,
  /** @type {(reason: string) => void} */
  signedOut: () => undefined,
};

/** @param {{code?: string, message?: string}} error */
function failure(error) {
  const failed = new Failure(error);
  if (failed.code === "unavailable") listeners.away(failed.message);
  return failed;
}

/**
 * @param {string} path relative to the console
 * @param {Omit<RequestInit, "headers"> & {headers?: Record<string, string>}} request
 */
async function send(path, request) {
  const proof = request.headers?.Authorization ? null : localStorage.getItem(PROOF);
  const headers = { ...request.headers, ...(proof && { "Toolgate-Session": proof }) };
  const response = await fetch(path, { ...request, headers }).catch((/** @type {unknown} */ error) => {
    if (error instanceof DOMException && error.name === "AbortError") throw error;
    throw failure({ code: "unavailable", message: "the server cannot be reached" });
  });
  if (response.ok) return response;
  const fromProxy = { code: "unavailable", message: `the server cannot be reached (HTTP ${response.status})` };
  const error = failure(await /** @type {Promise<{code?: string}>} */ (response.json()).catch(() => fromProxy));
  if (error.code === "unauthenticated" && proof && proof === localStorage.getItem(PROOF)) {
    localStorage.setItem(ENDED, error.message);
    localStorage.removeItem(PROOF);
    listeners.signedOut(error.message);
  }
  throw error;
}

/**
 * Calls a unary method.
 * @template {Method} M
 * @param {M} method
 * @param {Input<M>} input
 * @param {AbortSignal} [signal]
 * @returns {Promise<Output<M>>}
 */
export async function call(method, input, signal) {
  const response = await send(`../toolgate.v1.${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(input),
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
  });
  listeners.away();
  const output = await /** @type {Promise<Output<M>>} */ (response.json());
  signal?.throwIfAborted();
  return output;
}

/** @param {unknown} message */
function envelope(message) {
  const body = new TextEncoder().encode(JSON.stringify(message));
  const bytes = new Uint8Array(ENVELOPE_BYTES + body.length);
  new DataView(bytes.buffer).setUint32(1, body.length);
  bytes.set(body, ENVELOPE_BYTES);
  return bytes;
}

/** @type {(text: string) => unknown} */
const parse = JSON.parse;

/**
 * Calls a streaming method. It yields undefined once the stream is open, and then each message.
 * @template {Method} M
 * @param {M} method
 * @param {Input<M>} input
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Output<M> | undefined>}
 */
export async function* stream(method, input, signal) {
  const headers = { "Content-Type": "application/connect+json" };
  const response = await send(`../toolgate.v1.${method}`, { method: "POST", headers, body: envelope(input), signal });
  const reader = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader();
  const decoder = new TextDecoder();
  try {
    yield undefined;
    let bytes = new Uint8Array();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const rest = bytes;
      bytes = new Uint8Array(rest.length + chunk.value.length);
      bytes.set(rest);
      bytes.set(chunk.value, rest.length);
      while (bytes.length >= ENVELOPE_BYTES) {
        const end = ENVELOPE_BYTES + new DataView(bytes.buffer, bytes.byteOffset).getUint32(1);
        if (bytes.length < end) break;
        const message = parse(decoder.decode(bytes.subarray(ENVELOPE_BYTES, end)));
        if (bytes[0] === END_OF_STREAM) {
          const { error } = /** @type {{error?: {code?: string}}} */ (message);
          if (error) throw failure(error);
          return;
        }
        bytes = bytes.subarray(end);
        yield /** @type {Output<M>} */ (message);
      }
    }
    throw failure({ code: "unavailable", message: "the connection to the server broke" });
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

/**
 * Opens a session. The key is kept nowhere.
 * @param {string} key
 */
export async function signIn(key) {
  const response = await send("session", { method: "POST", headers: { Authorization: `Bearer ${key}` } });
  const { proof = "", ...user } = await /** @type {Promise<User>} */ (response.json());
  localStorage.removeItem(ENDED);
  localStorage.setItem(PROOF, proof);
  return user;
}

/** Who is signed in, if anybody. */
export async function currentUser() {
  if (!localStorage.getItem(PROOF)) return undefined;
  const response = await send("session", { signal: AbortSignal.timeout(TIMEOUT_MS) });
  listeners.away();
  return /** @type {User} */ (parse(await response.text()));
}

/** Ends the session. If the server is away, dropping the proof still makes the cookie worthless. */
export async function signOut() {
  const ended = send("session", { method: "DELETE", signal: AbortSignal.timeout(3000) });
  localStorage.removeItem(PROOF);
  await ended.catch(() => undefined);
}

/**
 * Hears of a session's start or end in another tab.
 * @param {(reason?: string) => void} listener
 */
export function onSessionChange(listener) {
  addEventListener("storage", ({ key }) => {
    if (key === PROOF || key === null) listener(localStorage.getItem(ENDED) ?? undefined);
  });
}
