// The form of state.json, as far as the page reads it. dashboard.go writes it.

interface State extends Counts {
  status: {
    datacenters: Datacenter[];
    queues: Queue[];
    shards: Shard[];
    drains?: { version?: string }[];
  };
  concerns: Concern[];
  total: Counts;
  since: Record<string, string>;
  unanswered?: string[];
  started: number;
  at: number;
  trends: Trend[];
  places: Record<string, [latitude: number, longitude: number]>;
  health: Record<string, string>;
  verdicts: Record<string, string>;
  queue_states: Record<string, string>;
  hosts?: Host[];
  offers?: Offer[];
}

interface Offer {
  queue: string;
  attribute?: string;
  value?: string;
  wanted?: number;
  played?: number;
  standing: number;
  where: string;
}

interface Counts {
  all: Flow;
  queues: Record<string, Flow>;
  placed: Record<string, number>;
}

interface Flow {
  seconds: number;
  matches: number;
  matched: number;
  expired: number;
  failed: number;
  wait: number;
  ping: number;
  extra_ping: number;
}

interface Trend {
  name: string;
  step: number;
  points: (Flow & { at: number })[];
}

interface Concern {
  severity: "critical" | "warning" | "notice";
  text: string;
}

interface Datacenter {
  name: string;
  health: string;
  waiting: number;
  standing: boolean;
  host?: string;
  fleet?: Fleet[];
}

interface Host {
  name: string;
  kind?: string;
  health: string;
  versions?: string[];
  ready: number;
  busy: number;
  starting: number;
  wanted: number;
  limit?: number;
  crashing?: string[];
}

interface Fleet {
  kind?: string;
  version: string;
  ready: number;
  busy: number;
  starting: number;
  wanted: number;
  reason?: string;
}

interface Queue {
  name: string;
  waiting: number;
  also_waiting?: number;
  oldest: number;
  playing?: number;
  endings?: { crashed: number };
  running?: { servers: number; players: number };
}

interface Shard {
  name: string;
  leader: string;
  leading: number;
  problem?: string;
  changing?: boolean;
}
