version: v2
modules:
  - path: proto
lint:
  use: [STANDARD]
  ignore_only:
    # DecideStream carries the very messages of Decide, so that a client builds and reads one kind.
    RPC_REQUEST_RESPONSE_UNIQUE: [proto/toolgate/v1/decision.proto]
    RPC_REQUEST_STANDARD_NAME: [proto/toolgate/v1/decision.proto]
    RPC_RESPONSE_STANDARD_NAME: [proto/toolgate/v1/decision.proto]
breaking:
  use: [WIRE_JSON]
