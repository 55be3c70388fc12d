// JSON.stringify would refuse a bigint, and would show the policy null for NaN and {} for a Map.

/** Returns a copy that shares nothing with `value`, or throws if JSON cannot carry all of it. */
export function snapshot(value: unknown): unknown {
  switch (typeof value) {
    case "string":
    case "boolean":
    case "bigint":
      return value;
    case "number":
      if (!Number.isFinite(value)) {
        throw new TypeError(`${value} has no JSON form`);
      }
      return value;
    case "object":
      return value === null ? null : snapshotObject(value);
    default:
      throw new TypeError(`a value of the type ${typeof value} has no JSON form`);
  }
}

function snapshotObject(value: object): unknown {
  if (Array.isArray(value)) {
    return Array.from(value, snapshot);
  }
  if (value instanceof Date) {
    return new Date(value.toISOString());
  }
  if (value instanceof URL) {
    return new URL(value.href);
  }
  // A plain object of another realm has its own Object.prototype.
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
    throw new TypeError(`this ${value.constructor.name} has no JSON form`);
  }
  // Spreading reads each getter once, and keeps a key named __proto__ as data.
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) {
    if (copy[key] !== undefined) {
      copy[key] = snapshot(copy[key]);
    }
  }
  return copy;
}

/** Writes a snapshot as JSON. */
export function encode(value: unknown): string {
  if (typeof value === "bigint") {
    return value.toString();
  }
  if (typeof value !== "object" || value === null || value instanceof Date || value instanceof URL) {
    return JSON.stringify(value);
  }
  if (Array.isArray(value)) {
    return `[${value.map(encode).join(",")}]`;
  }
  let members = "";
  for (const [key, member] of Object.entries(value)) {
    if (member !== undefined) {
      members += `${members && ","}${JSON.stringify(key)}:${encode(member)}`;
    }
  }
  return `{${members}}`;
}

/**
 * Puts into a snapshot the strings of `decided`, which is parsed JSON of the same
 * shape. Numbers stay the snapshot's, since parsing may have rounded the others.
 */
export function redact(value: unknown, decided: unknown): unknown {
  const unfit = () => new TypeError("a redaction does not fit the type of its value");
  if (typeof value === "string") {
    if (typeof decided !== "string") {
      throw unfit();
    }
    return decided;
  }
  if (typeof value !== "object" || value === null || value instanceof Date || value instanceof URL) {
    if (value !== undefined && JSON.parse(encode(value)) !== decided) {
      throw unfit();
    }
    return value;
  }
  if (typeof decided !== "object" || decided === null) {
    throw unfit();
  }
  const members = value as Record<string, unknown>;
  for (const key of Object.keys(members)) {
    members[key] = redact(members[key], (decided as Record<string, unknown>)[key]);
  }
  return value;
}
