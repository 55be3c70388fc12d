#!/usr/bin/env bash
# Installs, into ignored folders, what the tests and checks of the Python and
# TypeScript clients, and the tests in e2e, need. It needs Python 3.11 or later, and Node 20 or later.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.tools/clients
mkdir -p "$tools"

# once NAME FILE COMMAND... runs the command unless it has succeeded for the file as it is now.
once() {
  local stamp=$tools/$1.installed file=$2
  shift 2
  cmp -s "$file" "$stamp" && return
  rm -f "$stamp"
  "$@"
  cp "$file" "$stamp"
}

python_environment() {
  python3 -m venv --clear "$tools/$1"
  "$tools/$1/bin/pip" install --quiet --disable-pip-version-check --requirement "clients/python/requirements-$1.txt"
}

node_packages() (
  cd clients/typescript
  npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
  # With the client's dependencies as tarballs, the tests can install it with no network.
  rm -rf "$tools/tarballs"
  mkdir "$tools/tarballs"
  npm pack --silent --ignore-scripts --pack-destination "$tools/tarballs" \
    ./node_modules/@bufbuild/protobuf ./node_modules/@connectrpc/connect ./node_modules/@connectrpc/connect-node >/dev/null
)

once tests clients/python/requirements-tests.txt python_environment tests
for envoy in "$tools"/tests/lib/python*/site-packages/envoy/_bin/envoy; do
  [ ! -f "$envoy" ] || ln -sf "$envoy" "$tools/envoy"
done
once checks clients/python/requirements-checks.txt python_environment checks
[ -d clients/typescript/node_modules ] || rm -f "$tools/node.installed"
once node clients/typescript/package-lock.json node_packages

# The official MCP client and servers, for the tests of the MCP proxy. Their Python client is among the tests' packages.
[ -d e2e/mcp/testdata/node_modules ] || rm -f "$tools/mcp.installed"
once mcp e2e/mcp/testdata/package-lock.json npm ci --prefix e2e/mcp/testdata --ignore-scripts --no-audit --no-fund --no-update-notifier
