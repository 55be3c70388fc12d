# Each cause of doubt, and noted rules against sure ones. Verdicts are model-labelled.
default_verdict: allow
rules:
  - {label: audit w, tool_name_glob: order, args_match: {clauses: [{path: $.w, op: gt, value: 1}]}, verdict: audit}
  - {label: hold x, tool_name_glob: order, args_match: {clauses: [{path: $.x, op: gt, value: 1}]}, verdict: pending_approval}
  - {label: deny y, tool_name_glob: order, args_match: {clauses: [{path: $.y, op: gt, value: 1}]}, verdict: deny}
  - {label: deny z, tool_name_glob: order, args_match: {clauses: [{path: $.z, op: gt, value: 1}]}, verdict: deny}
  - {tool_name_glob: member, args_match: {clauses: [{path: $.v, op: in, value: [a, 1, null], not: true}]}, verdict: deny}
  - {tool_name_glob: absent, args_match: {clauses: [{path: $.k, op: exists, not: true}]}, verdict: deny}
  - {tool_name_glob: every, args_match: {clauses: [{path: "$.v[*]", op: gt, value: 1, match: all, required: true}]}, verdict: deny}
  - {tool_name_glob: deep, args_match: {clauses: [{path: $..x.y, op: eq, value: 1}]}, verdict: deny}
tests:
  - {tool_name: order, arguments: {w: "?"}, expect: audit, expect_reason_code: undecidable_argument}
  - {tool_name: order, arguments: {x: "?", y: "?", z: "?"}, expect: deny, expect_rule: deny y}
  - {tool_name: order, arguments: {y: "?", z: 2}, expect: deny, expect_rule: deny z, expect_reason_code: rule_matched}
  - {tool_name: order, arguments: {w: 2, y: "?"}, expect: audit, expect_reason_code: rule_matched}
  - {tool_name: member, arguments: {v: "1.0"}, expect: allow}
  - {tool_name: member, arguments: {v: null}, expect: allow}
  - {tool_name: member, arguments: {v: true}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: absent, arguments: {k: null}, expect: deny, expect_reason_code: rule_matched}
  - {tool_name: absent, arguments: {"\u212a": 1}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: every, arguments: {v: [0, "?"]}, expect: allow}
  - {tool_name: every, arguments: {v: [2, "?"]}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: every, arguments: {v: [null]}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: deep, arguments: {note: '{"x":{"y":1}}'}, expect: allow}
  - {tool_name: deep, arguments: {a: {x: '{"y":1}'}}, expect: deny, expect_reason_code: undecidable_argument}
