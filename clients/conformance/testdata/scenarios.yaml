# What every client does, with the policies beside this file. The fields are described in scenarios_test.go.
# A tool that ran must have run once, with want.arguments or else those sent; any other outcome means no run.

# Verdicts
- {name: allow, tool: read, arguments: '{"path":"é😀\u0000<\"","deep":{"list":[1,2.5,null,true,{}]}}', want: {outcome: ran}}
- {name: no arguments, tool: read, arguments: '{}', want: {outcome: ran}}
- {name: audit, tool: note, want: {outcome: ran}}
- {name: deny, tool: wipe, want: {outcome: blocked, verdict: deny, reason_code: rule_matched, message: Archive it instead.}}
- {name: deny as the result, tool: wipe, stop_as_result: true, want: {outcome: result, message: Archive it instead.}}
- {name: allow with stops as results, tool: read, stop_as_result: true, want: {outcome: ran}}
- name: sanitize
  tool: mail
  arguments: '{"to":["x","ann@example.com"],"body":{"text":"ask bo@example.com"},"id":9007199254740993,"__proto__":{"a":"cy@example.com"}}'
  want:
    outcome: ran
    arguments: '{"to":["x","[redacted:email]"],"body":{"text":"ask [redacted:email]"},"id":9007199254740993,"__proto__":{"a":"[redacted:email]"}}'
- {name: shadow deny, tool: wipe, options: {policy: shadow}, want: {outcome: ran}}
- {name: shadow sanitize, tool: mail, arguments: '{"to":"ann@example.com"}', options: {policy: shadow}, want: {outcome: ran}}
- {name: the call's policy outranks the client's, tool: wipe, options: {policy: shadow}, scope: {policy: main}, want: {outcome: blocked, verdict: deny}}
- {name: the client's policy holds beneath guard, tool: wipe, raw: true, options: {policy: shadow}, want: {outcome: ran, verdict: audit}}
- {name: a cost of zero is sent, tool: read, cost_cents: 0, answer: '{"allowed":true,"verdict":"VERDICT_ALLOW"}', want: {outcome: ran}}
- {name: unknown policy, tool: read, scope: {policy: nowhere}, want: {outcome: blocked, verdict: deny, reason_code: unknown_policy}}

# Arguments
- {name: big number, tool: exact, arguments: '{"id":9007199254740993,"more":-123456789012345678901234567890}', want: {outcome: ran}}
- {name: its neighbour, tool: exact, arguments: '{"id":9007199254740992}', want: {outcome: blocked, verdict: deny}}
- {name: NaN, tool: read, add: nan, want: {outcome: blocked, message: cannot be checked}}
- {name: a function, tool: read, add: function, want: {outcome: blocked, message: cannot be checked}}
- {name: a cycle, tool: read, add: cycle, want: {outcome: blocked, message: cannot be checked}}
- {name: larger than a message, tool: read, add: 16MiB, want: {outcome: blocked, message: too large}}

# Holds
- {name: approved, tool: deploy, arguments: '{"id":9007199254740993}', while_waiting: [approve], want: {outcome: ran}}
- name: approved and sanitized
  tool: deploy-mail
  arguments: '{"to":"ann@example.com"}'
  while_waiting: [approve]
  want: {outcome: ran, arguments: '{"to":"[redacted:email]"}'}
- {name: changed while held, tool: deploy, arguments: '{"target":{"env":"staging"}}', on_wait: mutate, while_waiting: [approve], want: {outcome: ran}}
- {name: the call's ids, tool: deploy, scope: {agent_id: other-agent, run_id: other-run}, while_waiting: [approve], want: {outcome: ran}}
- {name: rejected, tool: deploy, while_waiting: [reject], want: {outcome: rejected, verdict: pending_approval, message: not on a Friday}}
- name: rejected earlier
  tool: deploy
  earlier: [reject]
  want: {outcome: rejected, verdict: deny, reason_code: approval_rejected, message: not on a Friday}
- {name: approved earlier, tool: deploy, options: {approval_wait_ms: 0}, earlier: [approve], want: {outcome: ran}}
- {name: expired, tool: hurry, want: {outcome: expired, verdict: pending_approval, message: expired}}
- {name: wait timed out, tool: deploy, options: {approval_wait_ms: 200}, want: {outcome: pending, verdict: pending_approval}}
- {name: cancelled, tool: deploy, on_wait: cancel, want: {outcome: cancelled}}
- {name: cancelled with stops as results, tool: deploy, on_wait: cancel, stop_as_result: true, want: {outcome: cancelled}}
- {name: closed while held, tool: deploy, on_wait: close, want: {outcome: unavailable, verdict: pending_approval}}
- {name: restart while held, tool: deploy, server: own, while_waiting: [restart, approve], want: {outcome: ran}}
- {name: key revoked while held, tool: deploy, server: own, while_waiting: [revoke, restart], want: {outcome: unavailable, verdict: pending_approval, message: refused this agent's key}}
- {name: approval used by an identical call, tool: deploy, server: spends_token, while_waiting: [approve], want: {outcome: blocked, verdict: pending_approval, message: already used}}
- {name: reply to the redemption lost, tool: deploy, server: loses_redemption, while_waiting: [approve], want: {outcome: unavailable, verdict: pending_approval}}

# No usable answer
- {name: wrong key, tool: read, options: {key: not-the-key-0123456789abcdef0123456789}, want: {outcome: unavailable, message: refused this agent's key}}
- {name: no key, tool: read, options: {key: ""}, want: {outcome: unavailable, message: refused this agent's key}}
- {name: server down, tool: read, server: down, want: {outcome: unavailable, message: not run. Try again later}}
- {name: server down as the result, tool: read, server: down, stop_as_result: true, want: {outcome: result, message: not run}}
- {name: server hung, tool: read, server: hung, options: {timeout_ms: 200}, want: {outcome: unavailable}}
- {name: handshake hung, tool: read, server: hung, options: {server: "https://$ADDRESS", timeout_ms: 200}, want: {outcome: unavailable}}
- {name: unknown verdict, tool: read, answer: '{"allowed":true,"verdict":99}', want: {outcome: unavailable, verdict: "99"}}
- {name: empty answer, tool: read, answer: '{}', want: {outcome: unavailable}}
- {name: allow that is not allowed, tool: read, answer: '{"verdict":"VERDICT_ALLOW"}', want: {outcome: unavailable, verdict: allow}}
- {name: sanitize with no arguments, tool: read, answer: '{"verdict":"VERDICT_SANITIZE"}', want: {outcome: unavailable, verdict: sanitize}}
- name: store down
  tool: read
  answer: '{"verdict":"VERDICT_DENY","reasonCode":"store_unavailable","error":{"message":"Try later."}}'
  want: {outcome: unavailable, verdict: deny, message: Try later.}

# Settings
- {name: variables, tool: read, options: {server: "", key: ""}, env: {TOOLGATE_SERVER: $ADDRESS, TOOLGATE_KEY: "$KEY\r\n"}, want: {outcome: ran}}
- {name: options outrank variables, tool: read, env: {TOOLGATE_SERVER: no address, TOOLGATE_KEY: wrong}, want: {outcome: ran}}
- {name: address as a URL, tool: read, options: {server: " HTTP://$ADDRESS/ "}, want: {outcome: ran}}
- {name: address with a path, options: {server: "http://$ADDRESS/v1"}, want: {outcome: misconfigured, message: "host:port"}}
- {name: address with another scheme, options: {server: "grpc://$ADDRESS"}, want: {outcome: misconfigured, message: "host:port"}}
- {name: address with only a port, options: {server: "7411"}, want: {outcome: misconfigured, message: "host:port"}}
- {name: address with a bad port, options: {server: "127.0.0.1:70000"}, want: {outcome: misconfigured, message: port}}
- {name: negative timeout, options: {timeout_ms: -1}, want: {outcome: misconfigured, message: timeout}}
- {name: key with a line break, options: {key: "a\nb"}, want: {outcome: misconfigured, message: key}}
- {name: mutual TLS, tool: read, server: tls, options: {server_ca: $CERT, client_cert: $CERT, client_key: $CERT_KEY}, want: {outcome: ran}}
- name: mutual TLS from variables
  tool: read
  server: tls
  options: {server: "https://$ADDRESS"}
  env: {TOOLGATE_SERVER_CA: $CERT, TOOLGATE_CLIENT_CERT: $CERT, TOOLGATE_CLIENT_KEY: $CERT_KEY}
  want: {outcome: ran}
- {name: no client certificate, tool: read, server: tls, options: {server_ca: $CERT}, want: {outcome: unavailable}}
- {name: untrusted server, tool: read, server: tls, options: {client_cert: $CERT, client_key: $CERT_KEY}, want: {outcome: unavailable}}
- {name: TLS files with http, options: {server: "http://$ADDRESS", server_ca: $CERT}, want: {outcome: misconfigured, message: not https}}
- {name: certificate with no key, options: {client_cert: $CERT}, want: {outcome: misconfigured, message: needs both}}
- {name: authorities that are not, options: {server_ca: $CERT_KEY}, want: {outcome: misconfigured, message: no PEM certificate}}
