# A policy for a DevOps agent. Put in your own tools' names.
# Rules run from the top, and the first match wins.

# A call that no rule matches is denied, so a new tool is off until you add it.
default_verdict: deny

# Set this to true to see what would be stopped, without stopping it.
shadow_mode: false

# Built-in rules, which run first: `toolgate presets NAME` prints one.
# block_ssrf_egress is left out, since this agent works on private addresses.
presets: [block_destructive_shell, block_secrets_in_args]

rules:
  - label: monitoring
    tool_name_glob: [metrics.query, logs.search, deploy.status]
    verdict: allow

  # Every command in the script must be one of these, with no output to a file.
  - label: read-only commands
    tool_name_glob: &shells [Bash, bash, shell, shell.*]
    args_match:
      clauses:
        - path: $.command
          op: shell
          value:
            - {program: kubectl, subcommand: get}
            - {program: kubectl, subcommand: describe}
            - {program: kubectl, subcommand: logs}
            - {program: git, subcommand: status}
            - {program: [ls, grep, head, tail, wc]}
    verdict: audit
  - label: other commands need a person
    tool_name_glob: *shells
    verdict: pending_approval
    approval_ttl: 15m

  # Naming the safe environments, not "production", also covers "prod".
  - label: test environments
    tool_name_glob: deploy.*
    args_match:
      clauses:
        - {path: $.environment, op: in, value: [dev, staging]}
    verdict: audit
  - label: other deploys need a person
    tool_name_glob: deploy.*
    verdict: pending_approval

tests:
  - {tool_name: shell.exec, arguments: {command: kubectl get pods | grep api}, expect: audit}
  - {tool_name: shell.exec, arguments: {command: kubectl get pods; kubectl delete ns shop}, expect: pending_approval}
  - {tool_name: shell.exec, arguments: {command: sudo rm -r /var/lib/postgresql}, expect: deny}
  - {tool_name: deploy.release, arguments: {environment: staging}, expect: audit}
  - {tool_name: deploy.release, arguments: {environment: prod}, expect: pending_approval}
  - {tool_name: iam.create_user, expect: deny}
