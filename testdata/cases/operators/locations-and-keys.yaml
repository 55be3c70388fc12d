# Inverted host and path tests, detect, and keys. Verdicts are model-labelled.
default_verdict: deny
rules:
  - {tool_name_glob: only.corp, args_match: {clauses: [{path: $.to, op: host_match, value: corp.example, not: true}]}, verdict: deny}
  - {tool_name_glob: not.private, args_match: {clauses: [{path: $.url, op: cidr_match, value: 10.0.0.0/8, not: true}]}, verdict: allow}
  - {tool_name_glob: only.app, args_match: {clauses: [{path: $.path, op: path_under, value: /srv/app, not: true}]}, verdict: deny}
  - {tool_name_glob: only.clean, args_match: {clauses: [{path: $.body, op: detect, value: pii}]}, verdict: deny}
  - {tool_name_glob: only.public, args_match: {clauses: [{path: $.url, op: cidr_match, value: 127.0.0.0/8}]}, verdict: deny}
  - {tool_name_glob: only.outside, args_match: {clauses: [{path: $.path, op: path_under, value: src}]}, verdict: deny}
  - {tool_name_glob: "only.*", verdict: allow}
  - {tool_name_glob: keyed, args_match: {clauses: [{path: $.job, keys: url, op: host_match, value: corp.example}]}, verdict: allow}
tests:
  - {tool_name: only.corp, arguments: {to: "Ana <ana@corp.example>"}, expect: allow}
  - {tool_name: only.corp, arguments: {to: everyone I know}, expect: deny, expect_reason_code: rule_matched}
  - {tool_name: only.corp, arguments: {to: "corp.example/x@other.example"}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: only.corp, arguments: {to: ["ana@corp.example"]}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: not.private, arguments: {url: "https://example.com"}, expect: allow}
  - {tool_name: not.private, arguments: {url: "http://012.0.0.1"}, expect: deny}
  - {tool_name: not.private, arguments: {url: "view-source:http://10.0.0.1"}, expect: deny}
  - {tool_name: only.app, arguments: {path: /srv/app/a}, expect: allow}
  - {tool_name: only.app, arguments: {path: /srv/app/../k}, expect: deny, expect_reason_code: rule_matched}
  - {tool_name: only.app, arguments: {path: a}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: only.app, arguments: {path: /srv/APP/a}, expect: deny, expect_reason_code: rule_matched}
  - {tool_name: only.outside, arguments: {path: SRC/a}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: only.outside, arguments: {path: ../app/src/a}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: only.outside, arguments: {path: ../notes.txt}, expect: allow}
  - {tool_name: only.public, arguments: {url: "42"}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: only.public, arguments: {url: 2024/report.pdf}, expect: allow}
  - {tool_name: only.public, arguments: {url: "http://[::127.0.0.1]"}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: only.public, arguments: {url: "http://[2001::80ff:fffe]"}, expect: deny, expect_reason_code: undecidable_argument}
  - {tool_name: only.public, arguments: {url: "http://[2001::1]"}, expect: allow}
  - {tool_name: only.clean, arguments: {body: 1234 5678 1234 5670}, expect: deny}
  - {tool_name: only.clean, arguments: {body: {rows: [[1, "123-45-6789"]]}}, expect: deny}
  - {tool_name: only.clean, arguments: {body: 5, from: ana@corp.example}, expect: allow}
  - {tool_name: keyed, arguments: {job: [{Url: corp.example}, {url: [corp.example]}], url: other.example}, expect: allow}
  - {tool_name: keyed, arguments: {job: [{url: corp.example}, {URL: other.example}]}, expect: deny}
  - {tool_name: keyed, arguments: {job: {name: corp.example}}, expect: deny}
