# A shell guard: the agent may run commands, but nothing destructive, however it is spelled.
default_verdict: deny
presets: [block_destructive_shell]
rules:
  - label: no root
    tool_name_glob: shell.exec
    args_match:
      clauses:
        - {path: $.command, op: shell, value: {program: [sudo, su, doas]}}
    verdict: deny
    message: Do this without root, or ask the user to run it.
  - label: other commands
    tool_name_glob: shell.exec
    args_match:
      clauses:
        - {path: $.command, op: exists}
    verdict: allow
tests:
  - {tool_name: shell.exec, arguments: {command: ls -la}, expect: allow}
  - {name: only mentions rm, tool_name: shell.exec, arguments: {command: 'echo "rm -rf /"'}, expect: allow}
  - {tool_name: shell.exec, arguments: {command: rm -rf /}, expect: deny}
  - {name: respelled, tool_name: shell.exec, arguments: {command: "make && bash -c 'r\\m -fr /srv'"}, expect: deny}
  - {tool_name: shell.exec, arguments: {command: find . -delete}, expect: deny}
  - {tool_name: shell.exec, arguments: {command: sudo reboot}, expect: deny, expect_rule: no root}
  - {tool_name: db.query, expect: deny}
