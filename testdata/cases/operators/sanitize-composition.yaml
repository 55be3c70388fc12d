# How sanitize combines with other rules. Verdicts are model-labelled.
default_verdict: allow
rules:
  - {label: cap, tool_name_glob: "pay.*", args_match: {clauses: [{path: $.amount, op: gt, value: 100}]}, verdict: deny}
  - {label: watch, tool_name_glob: "pay.*", args_match: {clauses: [{path: $.rush, op: eq, value: true}]}, verdict: audit}
  - label: outside
    tool_name_glob: [pay.send, mail.send, hold.after]
    args_match: {clauses: [{path: $.to, op: host_match, value: corp.example, not: true}]}
    verdict: sanitize
    sanitize: {presets: [ssn_us]}
  - {label: hold, tool_name_glob: "hold.*", verdict: pending_approval}
  - {label: scrub, tool_name_glob: ["pay.*", "hold.*"], verdict: sanitize, sanitize: {custom: ['T-\d+']}}
  - {label: never reached, tool_name_glob: "pay.*", verdict: sanitize, sanitize: {custom: [hello]}}
tests:
  - {tool_name: pay.send, arguments: {note: hello T-1}, expect: sanitize, expect_rule: scrub, expect_arguments: {note: "hello [redacted:custom]"}}
  - {tool_name: pay.send, arguments: {note: hello}, expect: allow, expect_rule: scrub}
  - {name: a doubtful deny outlasts a clean call, tool_name: pay.send, arguments: {amount: [900]}, expect: deny, expect_rule: cap}
  - {name: a doubtful deny outlasts a redaction, tool_name: pay.send, arguments: {amount: [900], note: T-1}, expect: deny}
  - {name: a doubtful audit outlasts a clean call, tool_name: pay.send, arguments: {rush: "yes", to: 1}, expect: audit, expect_rule: watch}
  - {name: a doubtful audit yields to a redaction, tool_name: pay.send, arguments: {rush: "yes", note: T-1}, expect: sanitize}
  - name: a rule that may match redacts
    tool_name: mail.send
    arguments: {to: 1, note: 123-45-6789}
    expect: sanitize
    expect_reason_code: undecidable_argument
    expect_arguments: {to: 1, note: "[redacted:ssn_us]"}
  - {name: and with nothing found plays no part, tool_name: mail.send, arguments: {to: 1}, expect: allow, expect_reason_code: default_verdict}
  - {name: it outlasts a clean sure rule, tool_name: pay.send, arguments: {to: 1, note: 123-45-6789}, expect: sanitize, expect_rule: outside}
  - name: it joins a sure rule
    tool_name: pay.send
    arguments: {to: 1, note: T-1 123-45-6789}
    expect: sanitize
    expect_rule: scrub
    expect_arguments: {to: 1, note: "[redacted:custom] [redacted:ssn_us]"}
  - {name: a hold is sanitized, tool_name: hold.x, arguments: {note: T-1}, expect: pending_approval, expect_arguments: {note: "[redacted:custom]"}}
  - name: by earlier rules too
    tool_name: hold.after
    arguments: {to: 1, note: T-1 123-45-6789}
    expect: pending_approval
    expect_arguments: {to: 1, note: "[redacted:custom] [redacted:ssn_us]"}
  - name: but not by a rule that does not match
    tool_name: hold.after
    arguments: {to: corp.example, note: 123-45-6789}
    expect: pending_approval
    expect_arguments: {to: corp.example, note: 123-45-6789}
