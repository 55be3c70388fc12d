# Once a run has read customer data, it sends nothing to the outside.
default_verdict: allow
sequences:
  - label: no outside mail after reading customer data
    steps:
      - {tool_name_glob: [crm.get*, crm.search, crm.export]}
      - tool_name_glob: email.send
        args_match:
          clauses:
            - {path: $.to, op: host_match, value: example.com, not: true, required: true}
    per: run
    message: This run has read customer data. Mail only colleagues, or hand the draft to the user.
  - label: no uploads after reading customer data
    steps:
      - {tool_name_glob: [crm.get*, crm.search, crm.export]}
      - {tool_name_glob: [http.*, files.share]}
    per: run
tests:
  - {name: before any read, tool_name: email.send, run_id: a, arguments: {to: pat@other.example}, expect: allow}
  - {tool_name: mcp__crm__get_customer, run_id: a, expect: allow}
  - {name: to a colleague, tool_name: email.send, run_id: a, arguments: {to: sam@example.com}, expect: allow}
  - {name: to the outside, tool_name: email.send, run_id: a, arguments: {to: pat@other.example}, expect: deny, expect_reason_code: sequence_matched}
  - {name: under another spelling of the key, tool_name: email.send, run_id: a, arguments: {To: pat@other.example}, expect: deny}
  - {name: a day later, after: 1d, tool_name: http.post, run_id: a, expect: deny}
  - {name: another run, tool_name: email.send, run_id: b, arguments: {to: pat@other.example}, expect: allow}
