# `goreleaser release --snapshot --clean` builds every archive into dist/. The version is the one that Go stamps from the tag.
version: 2
project_name: toolgate

before:
  hooks:
    - go build -o .tools/release/toolgate ./cmd/toolgate
    - sh -c 'cd .tools/release && for shell in bash zsh fish; do ./toolgate completion $shell >toolgate.$shell || exit; done'
    - sh -c 'cd .tools/release && ./toolgate completion powershell >toolgate.ps1'

builds:
  - main: ./cmd/toolgate
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    # Without gRPC's trace pages, the linker can drop unused methods: over a quarter of the binary.
    tags: [grpcnotrace]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - SECURITY.md
      - docs
      - deploy
      - examples/policies
      - {src: .tools/release/toolgate.*, dst: completions, strip_parent: true}

checksum:
  name_template: checksums.txt

changelog:
  disable: true
