# Deploys to test environments run at once. Any other waits for a person.
default_verdict: deny
rules:
  - label: deploy status
    tool_name_glob: [deploy.status, deploy.logs]
    verdict: allow
  # Naming the safe environments, not "production", also covers "prod" and a missing argument.
  - label: test environments
    tool_name_glob: deploy.*
    args_match:
      clauses:
        - {path: $.environment, op: in, value: [dev, staging]}
    verdict: audit
  - label: hold other deploys
    tool_name_glob: deploy.*
    verdict: pending_approval
    approval_ttl: 30m
    risk_factors: [production_change]
tests:
  - {tool_name: deploy.status, arguments: {environment: production}, expect: allow}
  - {tool_name: deploy.release, arguments: {environment: staging}, expect: audit}
  - {tool_name: deploy.release, arguments: {environment: production}, expect: pending_approval, expect_rule: hold other deploys}
  - {tool_name: deploy.release, arguments: {environment: [staging, production]}, expect: pending_approval}
  - {tool_name: deploy.rollback, arguments: {}, expect: pending_approval}
  - {tool_name: db.drop, expect: deny}
