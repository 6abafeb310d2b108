import { type Clock, sleep, unlessAborted } from '../../common/clock';
import type { StoreLink } from '../../storage/link';
import { SharedPositions } from './positions';
import type { ParkedAhead, TrackedRun, Wait } from './tracked-run';

interface Follower {
  run: TrackedRun;
  names: string[];
  go(): void;
}

/** The runs that wait in a database, and so in no process. */
export interface ParkedRuns {
  /** False if `find` would find nothing. */
  mayConcern(run: TrackedRun | undefined): boolean;
  find(run: TrackedRun, names: () => string[]): Promise<ParkedAhead | undefined>;
}

const PARKED_LOOK_MS = 100;
// Executions that are closer than this would have raced without Headway too.
const TOGETHER_MS = 30;
const LOOK_MS = 20;
// Looking takes time for each execution that is behind, so it happens less often when there are thousands.
const RUNS_PER_MS = 20;

/**
 * Keeps executions as far apart as they arrived. A queue would otherwise line them up: two lookups would both come
 * before either's create. An execution waits for one that is further behind and has touched the same thing.
 */
export class RunOrder {
  parked: ParkedRuns | undefined;
  private readonly shared: SharedPositions;
  /** Those that wait, or have not yet made up for it. */
  private readonly late: Set<TrackedRun> = new Set();
  private readonly followers: Set<Follower> = new Set();
  private positions: Map<string, number> = new Map();
  /** Whose each position is, since an execution that has moved on must not wait for its own old one. */
  private leaders: Map<string, TrackedRun> = new Map();
  private cancelLook: (() => void) | undefined;
  private lookIsDue: boolean = false;
  private exchanging: boolean = false;

  constructor(
    private readonly store: StoreLink,
    private readonly clock: Clock,
  ) {
    this.shared = new SharedPositions(store, clock);
  }

  /** False if nobody is behind, which spares a call the work of naming what it touches. */
  mayHold(run: TrackedRun | undefined): boolean {
    return this.positions.size > 0 || this.shared.stale || !this.shared.empty || this.parked?.mayConcern(run) === true;
  }

  /** A run that has been parked is behind from its start. */
  join(run: TrackedRun): void {
    this.late.add(run);
    this.look();
  }

  /** Counts the time until `waiting` settles as time that the execution has lost. */
  during<T>(run: TrackedRun | undefined, wait: Wait, waiting: Promise<T>): Promise<T> {
    if (!run) return waiting;
    run.beginWait(wait, this.clock.elapsed());
    this.late.add(run);
    this.lookLater();
    const end = (): void => run.endWait(wait, this.clock.elapsed());
    waiting.then(end, end);
    return waiting;
  }

  end(run: TrackedRun): void {
    if (!this.late.delete(run) || this.positions.size === 0 || this.lookIsDue) return;
    this.lookIsDue = true;
    this.clock.soon(() => this.look());
  }

  async isAhead(run: TrackedRun, names: () => string[]): Promise<boolean> {
    if (this.shared.stale) await this.shared.refresh();
    if ((this.positions.size > 0 || !this.shared.empty) && this.isBlocked(run, names())) return true;
    return (await this.parked?.find(run, names)) !== undefined;
  }

  /** Resolves once no execution that is further behind has touched any of `names`. */
  follow(run: TrackedRun, names: string[], signal: AbortSignal | undefined): Promise<void> {
    run.awaited.add(names);
    const waiting = this.followAll(run, names, signal).finally(() => run.awaited.delete(names));
    // It has been held by nothing that the next execution would meet, other than what it is waiting for.
    return this.during(run, { alone: true }, waiting);
  }

  /** As `follow`, but free for an execution that is ahead of none. `onWait` is called if it has to wait. */
  async stayBehind(
    run: TrackedRun,
    names: () => string[],
    signal: AbortSignal | undefined,
    onWait?: () => void,
  ): Promise<void> {
    if (!this.mayHold(run) || !(await this.isAhead(run, names))) return;
    onWait?.();
    await this.follow(run, names(), signal);
  }

  /** As `follow`, but only if an execution that has touched any of `names` is parked, or is being woken. */
  async stayBehindParked(run: TrackedRun, names: string[], signal: AbortSignal | undefined): Promise<void> {
    if (await this.parked?.find(run, () => names)) await this.follow(run, names, signal);
  }

  /** As `follow`, but only behind the executions of other processes that are more than `apartMs` earlier. */
  async followElsewhere(
    run: TrackedRun,
    names: string[],
    signal: AbortSignal | undefined,
    apartMs: number = TOGETHER_MS,
  ): Promise<void> {
    const isBlocked = async (): Promise<boolean> => {
      if (this.shared.stale) await this.shared.refresh();
      return !this.shared.empty && this.shared.earliest(names) < this.positionOf(run) - apartMs;
    };
    const poll = async (): Promise<void> => {
      do await sleep(this.clock, LOOK_MS, signal);
      while (await isBlocked());
    };
    if (await isBlocked()) await this.during(run, { alone: false }, poll());
  }

  private async followAll(run: TrackedRun, names: string[], signal: AbortSignal | undefined): Promise<void> {
    try {
      do {
        if (run.behind) await sleep(this.clock, run.behind.runs > 0 ? 5 * PARKED_LOOK_MS : PARKED_LOOK_MS, signal);
        run.behind = await this.parked?.find(run, () => names);
        if (!run.behind) await this.followLive(run, names, signal);
        run.behind ??= await this.parked?.find(run, () => names);
      } while (run.behind);
    } finally {
      run.behind = undefined;
    }
  }

  private followLive(run: TrackedRun, names: string[], signal: AbortSignal | undefined): Promise<void> {
    const follower: Follower = { run, names, go: (): void => {} };
    const released = new Promise<void>((resolve) => {
      follower.go = resolve;
    });
    this.followers.add(follower);
    return unlessAborted(released, signal).finally(() => this.followers.delete(follower));
  }

  stop(): void {
    this.cancelLook?.();
  }

  private positionOf(run: TrackedRun): number {
    return this.store.now() - run.lagAt(this.clock.elapsed());
  }

  private isBlocked(run: TrackedRun, names: string[]): boolean {
    const local = names.map((name) =>
      this.leaders.get(name) === run ? Infinity : (this.positions.get(name) ?? Infinity),
    );
    return Math.min(...local, this.shared.earliest(names)) < this.positionOf(run) - TOGETHER_MS;
  }

  private lookLater(): void {
    const delayMs = Math.max(LOOK_MS, (this.late.size + this.followers.size) / RUNS_PER_MS);
    this.cancelLook ??= this.clock.after(delayMs, () => this.look(), { background: true });
  }

  private look(): void {
    this.cancelLook?.();
    this.cancelLook = undefined;
    this.lookIsDue = false;
    this.positions = new Map();
    this.leaders = new Map();
    for (const run of this.late) {
      const position = this.positionOf(run);
      if (position > this.store.now() - TOGETHER_MS) {
        if (!run.waiting) this.late.delete(run);
        continue;
      }
      for (const name of run.names()) {
        if (position >= (this.positions.get(name) ?? Infinity)) continue;
        this.positions.set(name, position);
        this.leaders.set(name, run);
      }
    }
    for (const { run, names, go } of this.followers) if (!this.isBlocked(run, names)) go();
    void this.exchange();
    if (this.late.size > 0 || !this.shared.withdrawn) this.lookLater();
  }

  private async exchange(): Promise<void> {
    if (this.exchanging) return;
    this.exchanging = true;
    await this.shared.publish(this.positions);
    if (this.followers.size > 0 && this.shared.stale) await this.shared.refresh();
    this.exchanging = false;
  }
}
