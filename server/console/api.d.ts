// The API as the console sees it, in JSON. The types derive from the generated client, so tsc notices a changed .proto.
import type { GenMessage } from "@bufbuild/protobuf/codegenv2";
import type { Duration, Timestamp } from "@bufbuild/protobuf/wkt";
import type * as approval from "gen/approval_pb.js";
import type * as audit from "gen/audit_pb.js";
import type * as budget from "gen/budget_pb.js";
import type * as event from "gen/event_pb.js";
import type * as key from "gen/key_pb.js";
import type * as policy from "gen/policy_pb.js";

/** JSON leaves out what is zero, and has times, 64-bit integers and enums as strings. */
type Json<T> = T extends Timestamp | Duration | bigint
  ? string
  : T extends number
    ? `${number}` extends `${T}` ? number : string
    : T extends (infer Item)[]
      ? Json<Item>[]
      : T extends object
        ? { [Field in Exclude<keyof T, `$${string}`>]?: Json<T[Field]> }
        : T;

type MethodsOf<Name extends string, Service extends { method: object }> = {
  [M in keyof Service["method"] & string as `${Name}/${Capitalize<M>}`]: Service["method"][M];
};

type Methods = MethodsOf<"ApprovalService", typeof approval.ApprovalService> &
  MethodsOf<"AuditService", typeof audit.AuditService> &
  MethodsOf<"BudgetService", typeof budget.BudgetService> &
  MethodsOf<"EventService", typeof event.EventService> &
  MethodsOf<"KeyService", typeof key.KeyService> &
  MethodsOf<"PolicyService", typeof policy.PolicyService>;

export type Method = keyof Methods;
export type Input<M extends Method> = Methods[M]["input"] extends GenMessage<infer T> ? Json<T> : never;
export type Output<M extends Method> = Methods[M]["output"] extends GenMessage<infer T> ? Json<T> : never;

export type Approval = Json<approval.Approval>;
export type AuditEntry = Json<audit.AuditEntry>;
export type Budget = Json<budget.Budget>;
export type Counts = Json<event.VerdictCounts>;
export type Decision = Json<event.Event>;
export type Key = Json<key.Key>;
export type Loss = Json<event.Loss>;
export type Policy = Json<policy.Policy>;
export type Problem = Json<policy.Problem>;
export type ReplayGroup = Json<policy.ReplayGroup>;
export type ReplayReport = Json<policy.ReplayReport>;
export type Step = Json<policy.Step>;

/** Who is signed in. Only the answer to a sign-in has the proof. */
export interface User {
  name: string;
  keyId: string;
  role: "reviewer" | "admin";
  proof?: string;
}
