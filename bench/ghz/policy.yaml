# The policy of the ghz scenario. It has rules for the calls in decide.json, and
# for an airline support agent, so that recorded calls meet clauses too.
default_verdict: audit
rules:
  - label: cap payments
    tool_name_glob: payment.*
    args_match:
      clauses:
        - {path: $.amount_cents, op: gt, value: 100000}
    verdict: deny
  - label: no forced recursive delete
    tool_name_glob: "*exec*"
    args_match:
      clauses:
        - {path: $.command, op: regex, value: 'rm\s+-\S*r\S*f'}
    verdict: deny
  - label: cap certificates
    tool_name_glob: send_certificate
    args_match:
      clauses:
        - {path: $.amount, op: gt, value: 150}
    verdict: deny
  - label: cap each payment of a booking
    tool_name_glob: book_reservation
    args_match:
      clauses:
        - {path: "$.payment_methods[*].amount", op: gt, value: 1500}
    verdict: deny
  - {label: read the CRM, tool_name_glob: crm.get_*, verdict: allow}
  - {label: look things up, tool_name_glob: get_*, verdict: allow}
  - {label: search, tool_name_glob: search_*, verdict: allow}
