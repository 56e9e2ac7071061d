// What the pages read of the cluster's replies. schemas/json has the whole of each.
import type { ComponentChildren } from "preact";

export type View = ComponentChildren;
export type Params = Record<string, string>;
export type Moment = { sequence?: number; millis?: number };
export type Range = { min: number; max: number };

export interface Visitor { user: string; cluster: string; level: string; trusted: boolean; proxied: boolean }
export interface PageProps { me: Visitor; params: Params; name: string }
export interface Loaded<T> { data?: T; error?: Error; reload: () => void }

export interface Counted { name: string; type?: string; count: number }
export interface Job {
  job_id: number; state: string; reason?: string; priority?: number; partition?: string; restarts?: number; dependency?: string;
  array?: { job_id: number; task?: number; tasks?: string };
  owner: { user: string };
  spec: { name?: string; account?: string; qos?: string; time_limit?: number; work_dir?: string; output?: string; comment?: string; submit_line?: string };
  submit_time: number; start_time?: number; end_time?: number; suspend_time?: number; suspended_seconds?: number;
  nodes?: number; cpus?: number; mem?: number; gres?: Counted[]; node_list?: string;
  exit?: { code?: number; signal?: number }; system_comment?: string;
}
export interface Queue { time: number; records: number; jobs: Job[]; counts: { partition: string; state: string; jobs: number }[] }
export interface Why {
  cause: string; expected_start?: number; advice?: { text: string; command?: string }[];
  partitions?: { partition: string; ahead: number; nodes?: { cause?: string; count: number }[] }[];
}

export interface Node {
  config: { name: string; cpus: number; real_memory: number; features?: string[]; gres?: (Counted & { flags?: string[] })[] };
  state: string; flags?: string[]; partitions?: string[]; alloc_cpus?: number; alloc_mem?: number; alloc_gres?: Counted[]; reason: { text?: string };
}
export interface Cluster {
  time: number; nodes?: Node[];
  config: { partitions?: { name: string; state: string; default?: boolean }[]; monitoring: { idle_percent?: number } };
}

export interface Usage { rows?: { account?: string; user: string; seconds: number[] }[] }
export interface Activity { jobs?: { job_id: number; user: string; gpus?: number; busy_gpus?: number }[] }
export interface IdleGPUs { rows?: { user: string; held: number; idle: number }[] }
export type SamplePoint = { time: number } & Record<string, number | undefined>;
export interface SearchRow {
  job_id: number; label: string; name: string; user: string; account: string; partition: string; state: string;
  submit_time: number; start_time: number; end_time: number; cpus: number; gpus: number; cpu_hours: number; gpu_hours: number;
}
export interface Search {
  totals: { records: number; jobs: number; users: number; cpu_hours: number; gpu_hours: number };
  days?: { start: number; started: number; cpu_hours: number; gpu_hours: number }[];
  rows: SearchRow[];
}

export interface AuditEvent { sequence: number; millis: number; kind: string; user?: string; job?: string; text: string }
export interface AuditPage { events: AuditEvent[]; next?: string; at_head?: boolean }

export interface Limit { name: string; tres?: string; value: number }
export interface Association { key: { account: string; user?: string; partition?: string }; parent?: string; shares: number; qos?: string[]; limits?: Limit[] }
export interface Account { name: string; description?: string; organization?: string }
export interface User { name: string; default_account?: string; admin_level?: string }
export interface QOS { name: string; description?: string; priority?: number; preempt?: string[]; limits?: Limit[] }
export interface Records { accounts?: Account[]; users?: User[]; associations?: Association[]; qos?: QOS[] }

export interface Workload {
  users?: string[]; jobs: number; span?: number; tasks: Range; seconds: Range; cpus: Range; mem: Range; gpus: Range;
  busy?: boolean; partition?: string; account?: string; seed?: number;
}
export interface Glidein { template: string; min?: number; max: number; demand?: string; interval: number }
export interface Preset { owner: string; name: string; workload?: Workload; glidein?: Glidein }
export interface Presets { presets: Preset[]; pools?: { owner: string; name: string; wanted: number; running: number; pending: number; trouble?: string }[] }
export interface Outcome {
  run: string; jobs: number; users: number; states: Record<string, number>; done: boolean;
  median_wait: number; longest_wait: number; makespan: number; cpu_hours: number; gpu_hours: number;
}

export interface Column<Row> { title: string; cell: (row: Row) => View; style?: "number" | "prose"; order?: string }
export interface Field { name: string; label: string; type?: string; options?: string[]; hint?: string; required?: boolean; fixed?: boolean }

declare global {
  const uPlot: typeof import("uplot");
}
