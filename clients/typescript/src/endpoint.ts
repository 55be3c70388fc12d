import { readFileSync } from "node:fs";
import type { Interceptor, Transport } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";

/** Where a server is, and who is calling it. */
export interface Endpoint {
  /** host:port, http://host:port, or https://host:port for TLS. The default is TOOLGATE_SERVER, else 127.0.0.1:7411. */
  server?: string | undefined;
  /** The agent's key. The default is TOOLGATE_KEY. */
  key?: string | undefined;
  /** A PEM file of authorities to trust. It implies TLS. The default is TOOLGATE_SERVER_CA. */
  serverCa?: string | undefined;
  /** A PEM file for mutual TLS. The default is TOOLGATE_CLIENT_CERT. */
  clientCert?: string | undefined;
  /** The PEM file of its key. The default is TOOLGATE_CLIENT_KEY. */
  clientKey?: string | undefined;
}

const address = /^(?:(https?):\/\/)?([\w.-]+|\[[\w:.]+\])(?::(\d{1,5}))?\/?$/i;
const ports: Record<string, number> = { "": 7411, http: 80, https: 443 };

/** Returns a transport, which connects at its first call, and the session that it runs on. */
export function dial(endpoint: Endpoint): { transport: Transport; session: Http2SessionManager } {
  const env = process.env;
  const server = endpoint.server || env.TOOLGATE_SERVER || "127.0.0.1:7411";
  const ca = endpoint.serverCa || env.TOOLGATE_SERVER_CA;
  const cert = endpoint.clientCert || env.TOOLGATE_CLIENT_CERT;
  const certKey = endpoint.clientKey || env.TOOLGATE_CLIENT_KEY;
  const key = (endpoint.key || env.TOOLGATE_KEY || "").trim();

  const baseUrl = urlOf(server, Boolean(ca || cert || certKey));
  if (!cert !== !certKey) {
    throw new Error("mutual TLS needs both the client certificate and its key");
  }
  if (/[^ -~]/.test(key)) {
    throw new Error("the key has a character that is not printable ASCII");
  }
  const tls = { ca: pem(ca, "certificate"), cert: pem(cert, "certificate"), key: pem(certKey, "private key") };
  // Pings drop a connection whose peer has vanished, which TCP would keep for many minutes.
  const session = new Http2SessionManager(baseUrl, { pingIntervalMs: 30_000, pingTimeoutMs: 10_000 }, tls);
  const bearer: Interceptor = (next) => (request) => {
    request.header.set("authorization", `Bearer ${key}`);
    return next(request);
  };
  return { transport: createGrpcTransport({ baseUrl, sessionManager: session, interceptors: key ? [bearer] : [] }), session };
}

function urlOf(server: string, hasFiles: boolean): string {
  const [, written = "", host, digits] = address.exec(server.trim()) ?? [];
  // A bare number is a port with no host.
  if (host === undefined || /^\d+$/.test(host)) {
    throw new Error(`the server's address is host:port, http://host:port or https://host:port, not ${JSON.stringify(server)}`);
  }
  const scheme = written.toLowerCase();
  const port = Number(digits ?? ports[scheme]);
  if (port < 1 || port > 65535) {
    throw new Error(`the port of ${server} is not between 1 and 65535`);
  }
  if (scheme === "http" && hasFiles) {
    throw new Error(`TLS files are given, but ${server} is not https`);
  }
  return `${scheme === "https" || hasFiles ? "https" : "http"}://${host}:${port}`;
}

function pem(path: string | undefined, kind: string): Buffer | undefined {
  if (!path) {
    return undefined;
  }
  const text = readFileSync(path);
  if (!text.includes(`${kind.toUpperCase()}-----`)) {
    throw new Error(`${path} holds no PEM ${kind}`);
  }
  return text;
}
