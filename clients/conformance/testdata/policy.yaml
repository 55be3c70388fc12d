name: main
default_verdict: deny
rules:
  - {tool_name_glob: read, verdict: allow}
  - {tool_name_glob: note, verdict: audit}
  - {label: no wiping, tool_name_glob: wipe, verdict: deny, message: Archive it instead.}
  - tool_name_glob: exact
    args_match: {clauses: [{path: $.id, op: eq, value: 9007199254740993}]}
    verdict: allow
  - {tool_name_glob: deploy*, verdict: pending_approval}
  - {tool_name_glob: hurry, verdict: pending_approval, approval_ttl: 1s}
  - {tool_name_glob: "*mail", verdict: sanitize, sanitize: {presets: [email]}}
