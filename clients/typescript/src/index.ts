export { Client, type ClientOptions, type GuardOptions } from "./client.js";
export {
  ApprovalExpiredError,
  ApprovalPendingError,
  ApprovalRejectedError,
  BlockedError,
  StopError,
  UnavailableError,
} from "./errors.js";
export type { Permit, Progress } from "./gate.js";
export { withScope, type Scope } from "./scope.js";
export { Verdict, type DecideResponse } from "./gen/toolgate/v1/decision_pb.js";
