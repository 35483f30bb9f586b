// The parts of the management API's answers that the console reads. ../../manage/openapi.yaml is the authority.

export type State = "ready" | "stale" | "unavailable";
export type Risk = "read" | "write" | "destructive";

export interface Account {
  id: string;
  kind: string;
  subject: string | null;
  org: string | null;
  roles: string[];
  scopes: string[];
  is_admin: boolean;
  expires_at: string | null;
  quotas: Quota[];
  gateway: { version: string; url: string | null; authorization: "none" | "keys" | "oauth2" };
}

export interface Quota {
  per: string;
  api: string | null;
  apis: string[];
  tools: string[];
  limit: number;
  window_seconds: number;
  remaining: number;
}

export interface Api {
  name: string;
  title: string | null;
  state: State;
  revision: string | null;
  loaded_at: string | null;
  tool_count: number;
  errors: number;
  warnings: number;
}

export interface ApiDetails extends Api {
  diagnostics: Diagnostic[];
  tools: Tool[];
}

export interface Catalog {
  apis: Api[];
  gateway: { state: State; diagnostics: Diagnostic[] };
}

export interface Tool {
  name: string;
  risk: Risk;
  summary: string;
  route: string;
  scopes: string[];
  roles: string[];
  public: boolean;
  confirm: "none" | "argument" | "person";
  allowed: boolean;
}

export interface ToolDetails extends Tool {
  definition: { description?: string; inputSchema: Schema };
  confirm_argument: string;
}

export interface Schema {
  type?: string | string[];
  format?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Trial {
  request: string | null;
  duration_ms?: number;
  text?: string;
  notes?: string[];
  failure?: Failure;
}

export interface Failure {
  code: string;
  message: string;
  status?: number;
  body?: unknown;
  issues?: { path: string; problem: string; expected: string; suggestion?: string }[];
  retry_at?: string;
  next_steps: string[];
}

export interface Diagnostic {
  severity: "error" | "warning" | "note";
  code: string;
  message?: string;
  remedy?: string;
  file?: string;
  line?: number;
  source?: string;
}

export interface Revision {
  revision: string;
  loaded_at: string;
  tool_count: number;
  current: boolean;
}

export interface Difference {
  from: string | null;
  to: string | null;
  tools: ToolChanges | null;
  summary: string;
  files: { name: string; change: "added" | "removed" | "changed"; diff: string; cut: boolean }[];
}

export interface ToolChanges {
  newly_reachable_writes: { tool: string; detail: string }[];
  breaking: { tool: string; detail: string }[];
  new_arguments: { tool: string; detail: string }[];
  added: { tool: string; route: string }[];
  removed: { tool: string; route: string }[];
  changed: { tool: string; what: string; old: string; new: string }[];
  reworded: { tool: string; argument?: string; old: string; new: string }[];
  offerings: ItemChange[];
  withheld: ItemChange[];
}

export interface ItemChange {
  item: string;
  detail: string;
  old?: string;
  new?: string;
}

export interface Totals {
  calls: number;
  errors: number;
  duration_ms: number;
}

export interface Activity {
  at: string;
  totals: (Totals & { api: string })[];
  calls: Call[];
}

export interface Call {
  at: string;
  caller: string;
  api: string;
  tool: string;
  outcome: string;
  upstream_status: number | null;
  duration_ms: number;
}

export interface Feedback {
  at: string;
  api: string;
  caller: string;
  page: string | null;
  text: string;
}

export interface Key {
  id: string;
  state: "active" | "expired" | "revoked";
  owner: string | null;
  org: string | null;
  roles: string[];
  scopes: string[];
  expires_at: string | null;
  note?: string;
}
