# A run may spend 5.00 on paid tools. The caller says what each call costs, in cost_cents.
default_verdict: allow
budgets:
  - label: cost per run
    tool_name_glob: [search.*, image.generate]
    sum: cost_cents
    max: 500
    per: run
    verdict: deny
    message: This run has spent its budget. Finish with what you have.
tests:
  - {tool_name: image.generate, run_id: a, cost_cents: 480, expect: allow}
  - {name: too dear for what is left, tool_name: image.generate, run_id: a, cost_cents: 40, expect: deny, expect_reason_code: budget_exceeded}
  - {name: a denied call has cost nothing, tool_name: search.web, run_id: a, cost_cents: 20, expect: allow}
  - {name: waiting does not help, after: 2d, tool_name: search.web, run_id: a, cost_cents: 1, expect: deny}
  - {name: free tools still work, tool_name: notes.write, run_id: a, expect: allow}
  - {name: another run, tool_name: search.web, run_id: b, cost_cents: 500, expect: allow}
  - {name: with no cost given, tool_name: search.web, run_id: c, expect: deny, expect_reason_code: undecidable_argument}
