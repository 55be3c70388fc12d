version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way: cmd, server, approvals, store. The engine and the clients stand alone.
      rules:
        engine:
          files: ["${base-path}/engine/**", "!$test"]
          deny:
            - {pkg: "os", desc: the engine does no I/O}
            - {pkg: "net/http", desc: the engine does no I/O}
            - {pkg: google.golang.org, desc: the engine knows no wire types}
            - {pkg: github.com/toolgate/toolgate/gen, desc: the engine knows no wire types}
            - {pkg: github.com/toolgate/toolgate/store, desc: the engine keeps no state}
        below-approvals:
          files: ["${base-path}/engine/**", "${base-path}/store/**", "!$test"]
          deny:
            - {pkg: github.com/toolgate/toolgate/approvals, desc: approvals stand on the store}
        below-server:
          files: ["${base-path}/engine/**", "${base-path}/store/**", "${base-path}/approvals/**", "${base-path}/clients/**", "!$test"]
          deny:
            - {pkg: github.com/toolgate/toolgate/server, desc: only cmd imports the server}
        without-engine:
          files: ["${base-path}/store/**", "${base-path}/approvals/**", "${base-path}/clients/**", "!$test"]
          deny:
            - {pkg: github.com/toolgate/toolgate/engine, desc: the server joins the engine to the rest}
  exclusions:
    generated: strict
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
