import { setMaxListeners } from 'node:events';
import type { Clock } from '../common/clock';
import { HeadwayError } from '../common/errors';
import type { GivenUpError } from '../limiter/given-up';
import type { Call } from '../pipeline/call';
import { type CallJournal, type Entry, hasFailed, isUncertain } from './calls';
import { Matcher, type Matching } from './matcher';

/** Ends the calls of an attempt that has been given up for another. No node ever sees it. */
export const INTERRUPTED: HeadwayError = new HeadwayError('INTERRUPTED', 'The node will run again.');

/** A place in the order of calls. A helper that follows a redirect makes several calls in one. */
export interface Place {
  name: string;
  hops: number;
}

/** A call that has entered and has no outcome yet. */
export interface OpenCall {
  readonly entry: Entry;
  readonly call?: Call;
  /** It is on the wire, or is a sub-workflow that runs. */
  isOut: boolean;
  /** Why it waits for a decision, and not for its budget. */
  held?: 'uncertain' | 'diverged' | 'unknown' | GivenUpError;
  /** Hands it back to its node. */
  release?(): void;
}

export interface AttemptHost {
  readonly clock: Clock;
  /** It has its first open call. */
  watch(): void;
  /** Undefined unless the journal is in the database. */
  saved(isWrite: boolean): Promise<void> | undefined;
  /** Every recorded call has been answered again. */
  caughtUp(): void;
  /** Whether a call can wait for as long as its budget asks, by being parked. */
  mayOutwait(call: Call): boolean;
  /** The node must start from nothing, since it would write where a replayed read has told it to. */
  restartAfresh(): void;
}

// Calls that a node starts together come closer than this, even through a task runner.
const BURST_GAP_MS = 5;

/** One attempt at a node run: from when n8n calls the node until it ends or is interrupted. */
export class Attempt {
  readonly open: Set<OpenCall> = new Set();
  readonly matcher: Matcher | undefined;
  /** Calls that were given up on and not made good. Only those that a letter shows are kept whole. */
  readonly givenUp: Map<string | number, { id: number; error: GivenUpError; call?: Call }> = new Map();
  /** In the replay of a letter, the other writes that have failed, by place. `isFresh` unless they had before. */
  readonly failures: Map<string, { entry: Entry; call: Call; isFresh: boolean }> = new Map();
  /** The calls that were open together last. */
  readonly lastWave: Entry[] = [];
  /** The calls that waited for a person when it was interrupted. */
  halted: OpenCall[] = [];
  hasReplayedRead: boolean = false;
  /** It has made a write whose reply could not be kept. */
  hasLostWrite: boolean = false;
  /** When a call last entered or left, on the monotonic clock. */
  activeAt: number;
  private stop: AbortController | undefined;
  private readonly counts: Record<string, number> = {};
  private placedAt: number = 0;
  private isBurst: boolean = true;
  private hasAnswered: boolean = false;
  private onClose: (() => void) | undefined;

  constructor(
    readonly journal: CallJournal,
    readonly host: AttemptHost,
    readonly options: Matching,
  ) {
    this.matcher = journal.entries.size > 0 ? new Matcher(journal, options) : undefined;
    this.activeAt = host.clock.elapsed();
  }

  get signal(): AbortSignal {
    if (!this.stop) {
      this.stop = new AbortController();
      setMaxListeners(0, this.stop.signal);
    }
    return this.stop.signal;
  }

  get isInterrupted(): boolean {
    return this.stop?.signal.aborted === true;
  }

  /** Reads and writes are counted apart, since a retry may read more often or less. */
  nextPlace(kind: 'read' | 'write' | 'workflow', isOwnClient: boolean = false): Place {
    const now = this.host.clock.elapsed();
    const isFirst = this.open.size === 0 && this.hasAnswered;
    if (isFirst) {
      this.hasAnswered = false;
      this.lastWave.length = 0;
    }
    this.isBurst = isFirst || this.placedAt === 0 || (this.isBurst && now - this.placedAt < BURST_GAP_MS);
    this.placedAt = now;
    // It may follow from whichever reply came first.
    const mayRace = this.hasAnswered && !this.isBurst;
    // An SDK takes its time over each call, so calls that were started in order need not come in order.
    if ((mayRace || (isOwnClient && this.open.size > 0)) && !this.options.isOrdered)
      this.journal.apply({ unordered: true });
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    return { name: `${kind} ${this.counts[kind]}`, hops: 0 };
  }

  enter(open: OpenCall): void {
    if (this.open.add(open).size === 1) this.host.watch();
    this.activeAt = this.host.clock.elapsed();
  }

  /** `entry` holds the outcome that its node has been given. */
  answered(entry: Entry): void {
    this.hasAnswered = true;
    this.lastWave.push(entry);
    if (this.matcher?.isUsedUp) this.host.caughtUp();
    if (this.givenUp.size > 0 && !hasFailed(entry)) this.givenUp.delete(entry.digest);
    this.activeAt = this.host.clock.elapsed();
  }

  leave(open: OpenCall): void {
    this.open.delete(open);
    this.onClose?.();
  }

  gaveUp({ id, digest }: Entry, error: GivenUpError, call?: Call): void {
    // Other nodes may make a call again themselves.
    this.givenUp.set(this.options.isOrdered ? id : digest, {
      id,
      error,
      call: this.givenUp.size === 0 || error.why === 'unsafe' ? call : undefined,
    });
  }

  noteOutcome(entry: Entry, call: Call, isFresh: boolean): void {
    if (!this.options.isReplay || !entry.isWrite || entry.givenUp || entry.isSuperseded) return;
    if (hasFailed(entry)) this.failures.set(entry.place, { entry, call, isFresh });
    else this.failures.delete(entry.place);
  }

  /** Calls that wait are dropped, and none is sent from now on. */
  interrupt(): void {
    if (!this.signal.aborted) this.halted = [...this.open].filter(({ held }) => typeof held === 'string');
    this.stop?.abort(INTERRUPTED);
  }

  /** Resolves when every call has its outcome, or has been dropped. */
  closed(): Promise<void> {
    return new Promise((resolve) => {
      const before = this.onClose;
      this.onClose = (): void => {
        before?.();
        if (this.open.size === 0) resolve();
      };
      this.onClose();
    });
  }

  /** The node has failed. Marks the calls whose outcomes may be why. `itemIndex` is the one that its error names. */
  markSuspects(
    isError: (entry: Entry) => boolean,
    { continues, itemIndex }: { continues: boolean; itemIndex?: unknown },
  ): void {
    const { journal, lastWave } = this;
    const all = [...journal.entries.values()];
    const isBad = (entry: Entry): boolean => hasFailed(entry) || isUncertain(entry) || entry.child !== undefined;
    // A node that stops at its first failure has dealt with those before its last calls.
    const weighed = continues || this.options.isOrdered ? all : lastWave;
    const named = this.options.isOrdered ? all.filter(({ place }) => place.endsWith(` ${Number(itemIndex) + 1}`)) : [];
    const choices = [
      (): Entry[] => weighed.filter(isBad),
      (): Entry[] => weighed.filter(isError),
      (): Entry[] => named,
    ];
    const suspects = choices.reduce((found: Entry[], choose) => (found.length > 0 ? found : choose()), []);
    for (const entry of suspects.length > 0 ? suspects : lastWave) {
      if (journal.entries.has(entry.id) && !entry.child) journal.apply({ entry: { ...entry, suspect: true } });
    }
  }
}
