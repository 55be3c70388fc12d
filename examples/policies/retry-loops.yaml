# Stops an agent that goes round in circles.
default_verdict: allow
budgets:
  - label: restarts
    tool_name_glob: service.restart
    max: 3
    per: run
    window: 10m
    message: Restarting has not helped. Find the cause, or ask the user.
sequences:
  - label: deploying after a second rollback
    steps:
      - {tool_name_glob: deploy.rollback, min_count: 2}
      - {tool_name_glob: deploy.release}
    per: run
    window: 1h
    verdict: pending_approval
tests:
  - {tool_name: service.restart, run_id: a, expect: allow}
  - {after: 4m, tool_name: service.restart, run_id: a, expect: allow}
  - {tool_name: service.restart, run_id: a, expect: allow}
  - {name: the fourth in ten minutes, tool_name: service.restart, run_id: a, expect: deny, expect_rule: restarts}
  - {name: once the first has left the window, after: 6m, tool_name: service.restart, run_id: a, expect: allow}
  - {name: the others have not, tool_name: service.restart, run_id: a, expect: deny}
  - {tool_name: deploy.rollback, run_id: b, expect: allow}
  - {name: after one rollback, tool_name: deploy.release, run_id: b, expect: allow}
  - {tool_name: deploy.rollback, run_id: b, expect: allow}
  - {name: after two, tool_name: deploy.release, run_id: b, expect: pending_approval, expect_reason_code: sequence_matched}
