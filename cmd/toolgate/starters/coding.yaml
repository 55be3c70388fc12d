# A policy for a coding agent. Rules run from the top, and the first match wins.

# A call that no rule matches runs, and is marked "audit" in the decision log.
default_verdict: audit

# Set this to true to see what would be stopped, without stopping it.
shadow_mode: false

# Built-in rules, which run first: `toolgate presets NAME` prints one.
# block_ssrf_egress is left out, since a coding agent fetches from localhost.
presets: [block_destructive_shell, block_secrets_in_args]

rules:
  # An exception to a preset takes a negative priority.
  - label: clean build output
    priority: -1
    tool_name_glob: &shells [Bash, Monitor, bash, Shell, shell, shell.*, run_shell_command]
    args_match:
      clauses:
        - {path: $.command, op: shell, value: {program: rm, operands: [node_modules, dist, build, target]}}
    verdict: allow

  # This stops a careless read. A shell command can still reach these files.
  - label: no credential files
    priority: 10
    args_match:
      clauses:
        - path: $['file_path', 'path']
          op: regex
          value: '(^|[/\\])(\.env(\.(local|prod|production))?$|\.(ssh|aws|gnupg)([/\\]|$))'
          ignore_case: true
    verdict: deny
    message: This file holds credentials. Ask the user for the setting that you need.

  - label: publishing needs a person
    tool_name_glob: *shells
    args_match:
      clauses:
        - path: $.command
          op: shell
          value:
            - {program: [npm, pnpm, yarn, cargo], subcommand: publish}
            - {program: [docker, gem], subcommand: push}
            - {program: twine, subcommand: upload}
    verdict: pending_approval

  - label: reading and searching
    tool_name_glob: [Read, Glob, Grep]
    verdict: allow

tests:
  - {tool_name: Bash, arguments: {command: go test ./...}, expect: audit}
  - {tool_name: Bash, arguments: {command: rm -rf node_modules}, expect: allow}
  - {tool_name: Bash, arguments: {command: rm -fr node_modules ~}, expect: deny}
  - {tool_name: Bash, arguments: {command: git push --force}, expect: deny}
  - {tool_name: Bash, arguments: {command: npm test && npm publish}, expect: pending_approval}
  - {tool_name: Monitor, arguments: {command: npm publish}, expect: pending_approval}
  - {tool_name: Read, arguments: {file_path: /repo/main.go}, expect: allow}
  - {tool_name: Read, arguments: {file_path: /repo/.env.example}, expect: allow}
  - {tool_name: Read, arguments: {file_path: /repo/.env}, expect: deny, expect_rule: no credential files}
