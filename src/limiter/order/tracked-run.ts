import { hash } from 'node:crypto';

/** A read, as far as it bears on other executions. */
export interface Read {
  /** The same for equal requests. Absent for a read that is not HTTP. */
  request?: string;
  host?: string;
  path?: string;
  node: string;
  /** On the monotonic clock. */
  at?: number;
  /** Says what the node is looking for, if its input decides that. */
  subject(): string | undefined;
}

/** Where an execution makes calls. Executions that wait at one site leave it together, and in any order. */
export interface CallSite {
  place: string;
  /** That of its latest call. */
  path: string;
  /** What its calls wait for. An execution that spends something else may pass it. */
  meters(): string;
}

/** One of an execution's calls is waiting. */
export interface Wait {
  /** It waits for a refusal of its own, so the next execution's calls may well pass. */
  alone: boolean;
  host?: string;
  claims?: { meter: { key: string } }[];
}

/** An earlier run, which a later one must not overtake, is parked. */
export interface ParkedAhead {
  meter: { key: string; name: string };
  /** On the store's clock. */
  notBefore: number;
  /** How many are parked ahead on that meter. 0 once the earlier run is being woken. */
  runs: number;
}

// An execution that runs freely makes up lost time at this rate, or a steady stream would stay late for ever.
const CATCH_UP = 0.25;
const MOST_REMEMBERED = 32;
/** An execution with more calls is a bulk job, which other workflows take turns with rather than wait for. */
const SMALL_RUN_CALLS = 20;
// Every call waits a moment for the store.
const NEGLIGIBLE_MS = 20;
/** Among the names of a small execution that has been refused, so that parking keeps the fact. */
const REFUSED = 'refused';

export function nameOf(...parts: (string | undefined)[]): string {
  return hash('sha256', parts.join('\n'), 'base64url').slice(0, 12);
}

function nameOfSite({ place, meters }: CallSite): string {
  return nameOf(place, meters());
}

/**
 * How far an execution has fallen behind by waiting, and what it has touched. Its position is the time that it would
 * be now, had it never waited.
 */
export class TrackedRun {
  /** It owes someone a reply. */
  urgent: boolean = false;
  /** What it waits for at the moment, beside what it has touched. */
  readonly awaited: Set<string[]> = new Set();
  /** On the store's clock. Parking does not change it. */
  startedAt: number = Date.now();
  /** Set while it waits for a parked run. */
  behind: ParkedAhead | undefined;
  /** Without Headway, one of its calls would have failed. */
  wasRefused: boolean = false;
  /** What it had touched when it was parked. */
  private inherited: string[] = [];
  private readonly waits: Set<Wait> = new Set();
  private calls: number = 0;
  private waitsAlone: number = 0;
  private lagMs: number = 0;
  private waitedMs: number = 0;
  private since: number = 0;
  private readonly reads: Read[] = [];
  private readonly bulkReaders: Set<string> = new Set();
  private readonly writes: Set<string> = new Set();
  private readonly hosts: Set<string | undefined> = new Set();
  private readonly meters: Set<string> = new Set();
  private site: CallSite | undefined;
  /** The names of the sites that it has left, by place. */
  private readonly passed: Map<string, string> = new Map();
  private named: { names: string[]; facts: string } | undefined;

  /** `schedule` names the time trigger that started it. */
  constructor(
    readonly workflowId: string | undefined,
    private readonly schedule?: string,
  ) {}

  get waiting(): boolean {
    return this.waits.size > 0;
  }

  /** Later executions are kept behind it, unless it waits out a refusal that may be its own. */
  get isSmall(): boolean {
    return this.calls <= SMALL_RUN_CALLS;
  }

  lastReadOf(path: string): number {
    return this.reads.findLast((read) => read.path === path)?.at ?? -Infinity;
  }

  lagAt(now: number): number {
    return this.waiting ? this.lagMs + now - this.since : Math.max(0, this.lagMs - CATCH_UP * (now - this.since));
  }

  waitedAt(now: number): number {
    return this.waitedMs + (this.waiting ? now - this.since : 0);
  }

  /** It has been parked, and is as far behind as if it had waited here. */
  resume(startedAt: number, names: string[], lagMs: number, now: number): void {
    Object.assign(this, { startedAt, inherited: names, lagMs, since: now, named: undefined });
    this.wasRefused = names.includes(REFUSED);
  }

  fallBackTo(position: number, now: number): void {
    const lostMs = now - position - this.lagAt(now);
    if (lostMs <= 0) return;
    if (this.waiting) this.lagMs += lostMs;
    else [this.lagMs, this.since] = [now - position, now];
  }

  beginWait(wait: Wait, now: number): void {
    if (!this.waiting) {
      this.lagMs = this.lagAt(now);
      this.since = now;
    }
    this.waits.add(wait);
    if (wait.alone) this.waitsAlone += 1;
  }

  endWait(wait: Wait, now: number): void {
    const waitedMs = now - this.since;
    if (waitedMs >= NEGLIGIBLE_MS) this.noteHeldOn(wait);
    this.waits.delete(wait);
    if (wait.alone) this.waitsAlone -= 1;
    if (this.waiting) return;
    this.lagMs = waitedMs < NEGLIGIBLE_MS ? Math.max(0, this.lagMs - CATCH_UP * waitedMs) : this.lagMs + waitedMs;
    if (waitedMs >= NEGLIGIBLE_MS) this.waitedMs += waitedMs;
    this.since = now;
  }

  /** It has gone on to `site`, or to work that no call of ours waits in. */
  reach(site: CallSite | undefined): void {
    const left = this.site;
    this.site = site;
    if (!left || left.place === site?.place) return;
    if (this.passed.size < MOST_REMEMBERED) this.passed.set(left.place, nameOfSite(left));
    if (site) this.passed.delete(site.place);
  }

  /** The sites that it has left. An earlier execution at one of them has yet to show what it will touch. */
  sitesToCheck(): string[] {
    return [...this.passed.values()].map((name) => this.ranked(name));
  }

  nameToCheck(site: CallSite): string {
    return this.ranked(nameOfSite(site));
  }

  /** `record` is what it writes to. */
  noteCall(read: Read | undefined, record?: string): void {
    this.calls += 1;
    if (record !== undefined && this.writes.size < MOST_REMEMBERED) this.writes.add(record);
    if (read && this.reads.length < MOST_REMEMBERED) this.reads.push(read);
    else if (read) this.bulkReaders.add(read.node);
  }

  /** What a read of this execution must not overtake another execution on. `meters` are those that have held it. */
  namesToCheck({ request, node, subject }: Read, meters: string[] = []): string[] {
    const { workflowId } = this;
    const ranked = [nameOf(workflowId, node), ...meters.map((meter) => nameOf(meter))];
    if (request) ranked.push(nameOf(workflowId, request), nameOf(request));
    const sought = subject();
    return [
      ...ranked.map((name) => this.ranked(name)),
      ...this.sitesToCheck(),
      ...(sought ? [nameOf(workflowId, node, sought)] : []),
    ];
  }

  /** What later executions must not overtake it on. */
  names(): string[] {
    for (const wait of this.waits) {
      this.noteHeldOn(wait);
      break;
    }
    const isAlone = this.waiting && this.waitsAlone === this.waits.size;
    const { site, isSmall } = this;
    const sizes = [this.reads.length, this.bulkReaders.size, this.writes.size, this.hosts.size, this.meters.size];
    const facts = [
      isAlone,
      isSmall,
      this.urgent,
      this.wasRefused,
      sizes,
      site?.place,
      site?.path,
      site?.meters(),
    ].join();
    if (this.named?.facts !== facts) this.named = { facts, names: this.touched(isAlone, isSmall) };
    if (this.awaited.size === 0) return this.named.names;
    const left = this.sitesToCheck();
    return [...this.named.names, ...[...this.awaited].flat().filter((name) => !left.includes(name))];
  }

  private ranked(name: string): string {
    return this.urgent ? `!${name}` : name;
  }

  private noteHeldOn({ alone, host, claims = [] }: Wait): void {
    this.hosts.add(host);
    if (alone) return;
    for (const { meter } of claims) if (this.meters.size < MOST_REMEMBERED) this.meters.add(meter.key);
  }

  private touched(isAlone: boolean, isSmall: boolean): string[] {
    const { workflowId, schedule } = this;
    const names = [...this.inherited, ...[...this.writes].map((record) => nameOf(record))];
    if (schedule !== undefined) names.push(nameOf('schedule', workflowId, schedule));
    if (this.wasRefused && isSmall) names.push(REFUSED);
    const sameThing: string[] = [];
    const ranked = [...this.bulkReaders].map((node) => nameOf(workflowId, node));
    for (const { request, host, path, node, subject } of this.reads) {
      const sought = subject();
      if (sought) names.push(nameOf(workflowId, node, sought));
      // A read that is the same in every run is about the very same thing if the latest call went to its path.
      if (request && !sought && path === this.site?.path) sameThing.push(nameOf(workflowId, request));
      else if (request) ranked.push(nameOf(workflowId, request));
      else if (!sought) ranked.push(nameOf(workflowId, node));
      if (request && isSmall && this.hosts.has(host)) ranked.push(nameOf(request));
    }
    if (isSmall) ranked.push(...[...this.meters].map((meter) => nameOf(meter)));
    if (isSmall && this.site) ranked.push(nameOfSite(this.site));
    // Behind one refused call, only executions about the very same thing wait. One that owes a reply waits for its like.
    const held = isAlone ? sameThing : [...sameThing, ...ranked];
    return [...names, ...held, ...(this.urgent ? held.map((name) => this.ranked(name)) : [])];
  }
}
