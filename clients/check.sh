#!/usr/bin/env bash
# Fails if the generated Python or TypeScript is out of date, then lints and type-checks
# both clients, their examples and the console. With --write, it regenerates the code
# instead of comparing it. Run setup.sh first.
set -euo pipefail
cd "$(dirname "$0")/.."
case "$*" in "" | --write) ;; *) echo "usage: $0 [--write]" >&2 && exit 2 ;; esac
[ -f .tools/clients/checks.installed ] && [ -f .tools/clients/node.installed ] || { echo "run clients/setup.sh first" >&2 && exit 2; }
PATH=$PWD/.tools/clients/checks/bin:$PWD/clients/typescript/node_modules/.bin:$PATH
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

python -m grpc_tools.protoc --proto_path=proto --python_out="$fresh" --grpc_python_out="$fresh" \
  --mypy_out="quiet:$fresh" --mypy_grpc_out="quiet:$fresh" proto/toolgate/v1/*.proto
echo '"""The generated API: messages in *_pb2, and stubs in *_pb2_grpc."""' >"$fresh/toolgate/v1/__init__.py"
buf generate --output "$fresh" --template \
  '{"version": "v2", "plugins": [{"local": "protoc-gen-es", "out": "gen", "opt": "target=ts,import_extension=js"}]}'

for pair in toolgate/v1:clients/python/src/toolgate/v1 gen:clients/typescript/src/gen; do
  generated=$fresh/${pair%:*} committed=${pair#*:}
  if [ "$*" = --write ]; then
    rm -rf "$committed"
    cp -R "$generated" "$committed"
  elif ! diff -rq --exclude=__pycache__ "$generated" "$committed"; then
    echo "$committed is out of date: run clients/check.sh --write" >&2
    exit 1
  fi
done

ruff check --quiet --no-cache --config clients/python/pyproject.toml clients examples/agents
ruff format --quiet --no-cache --diff --config clients/python/pyproject.toml clients examples/agents
mypy --config-file clients/python/pyproject.toml --cache-dir .tools/clients/mypy clients/python/src
tsc --project server/console
eslint --config clients/typescript/eslint.console.config.js server/console/static
cd clients/typescript
tsc --project tsconfig.check.json
eslint src/*.ts
