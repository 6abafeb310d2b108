import { sleep } from '../common/clock';
import { HeadwayError, messageOf } from '../common/errors';
import type { Database } from '../storage/database';
import { LEASE_MS } from '../storage/lease';
import type { Services } from '../storage/services';
import type { JournalEvent } from './execution-journal';
import { encode, insertEvents } from './rows';
import { changeRun, deleteRuns, type SavedRun } from './table';

const TRY_AGAIN_MS = 1_000;
const COMPACT_FROM_BYTES = 16 * 1024 * 1024;

/** Another process has taken the run over, having found this one dead. */
export class TakenOverError extends HeadwayError {
  constructor() {
    super('TAKEN_OVER', 'Another process has taken this execution over.');
  }
}

/** A change to the run, in one transaction with the events that have yet to be written. */
export interface Change {
  row?: Partial<SavedRun>;
  /** These take the place of the whole journal. */
  snapshot?: Iterable<JournalEvent>;
  also?(transaction: Database, run: SavedRun): Promise<unknown>;
}

/** Writes one run's journal, for as long as this process holds the run's token. */
export class JournalWriter {
  /** The journal has been deleted because it could not be kept true. */
  isAbandoned: boolean = false;
  private unwritten: string[] = [];
  private change: Partial<SavedRun> = {};
  private last: Promise<unknown> = Promise.resolve();
  private next: Promise<void> | undefined;
  private appendedBytes: number = 0;
  private release: (() => void) | undefined;

  /** `stored` is absent for a run that has no row yet. */
  constructor(
    private readonly services: Services,
    readonly run: SavedRun,
    private stored?: { rows: number; bytes: number },
  ) {
    if (stored) this.release = holdLease(services, run.id);
  }

  /** A snapshot would now be much smaller than the journal. */
  get isBloated(): boolean {
    return this.appendedBytes > Math.max(COMPACT_FROM_BYTES, 4 * (this.stored?.bytes ?? 0));
  }

  append(event: JournalEvent, isProgress: boolean): void {
    if (this.isAbandoned) return;
    const text = encode(event);
    this.unwritten.push(text);
    this.appendedBytes += text.length;
    this.note(isProgress ? { idle: 0, crashes: 0, restarts: 0 } : { idle: 0 });
  }

  setIdle(idle: boolean): void {
    if ((this.change.idle ?? this.run.idle) !== Number(idle)) this.note({ idle: Number(idle) });
  }

  /** It is back where it was, so a crash from now on may be its doing. */
  caughtUp(): void {
    if ((this.change.restarts ?? this.run.restarts) > 0) this.note({ restarts: 0 });
  }

  /** Resolves once a crash can no longer lose what has been appended. Rejects only with a `TakenOverError`. */
  flushed(): Promise<void> {
    const events = this.unwritten;
    this.next ??= this.enqueue(async () => {
      await new Promise<void>((resolve) => this.services.clock.soon(resolve));
      if (this.unwritten === events) this.endBatch();
      await this.insist(events);
    });
    return this.next;
  }

  /** Tries once, after what has been appended so far. */
  write({ row = {}, snapshot, also }: Change): Promise<void> {
    const whole = snapshot && [...snapshot].map(encode);
    this.endBatch();
    if (whole) this.appendedBytes = 0;
    return this.enqueue(async () => {
      try {
        if (this.isAbandoned) throw new Error('the database has failed');
        await this.commit(whole ?? [], row, whole !== undefined, also);
      } catch (error) {
        this.isAbandoned ||= !this.stored;
        throw error;
      }
    });
  }

  close(): void {
    this.release?.();
  }

  private note(change: Partial<SavedRun>): void {
    Object.assign(this.change, change);
    // Whoever must know of a takeover waits for a flush of its own.
    this.flushed().catch(() => {});
  }

  private endBatch(): void {
    this.unwritten = [];
    this.next = undefined;
  }

  private enqueue(work: () => Promise<void>): Promise<void> {
    const done = this.last.then(work);
    this.last = done.catch(() => {});
    return done;
  }

  /** A journal that lacks a write would have it sent twice, so one that cannot be added to has to go. */
  private async insist(events: string[]): Promise<void> {
    const { log, clock, database } = this.services;
    for (let tries = 1; !this.isAbandoned; tries++) {
      try {
        return await this.commit(events, {}, false);
      } catch (error) {
        if (error instanceof TakenOverError) throw error;
        const run = `Execution ${this.run.execution_id}`;
        if (tries === 1) log.warn(`${run} waits until its journal can be written: ${messageOf(error)}`);
        await sleep(clock, TRY_AGAIN_MS);
        if (tries < 3) continue;
        const remove = async (): Promise<void> => (await database()).transaction().execute((each) => this.remove(each));
        this.isAbandoned = await remove().then(
          () => true,
          () => false,
        );
        if (this.isAbandoned) log.error(`${run} goes on without a journal, and would not survive a crash.`);
      }
    }
  }

  private async remove(transaction: Database): Promise<void> {
    if (this.stored && !(await changeRun(transaction, this.run, { idle: 0 }))) throw new TakenOverError();
    await deleteRuns(transaction, [this.run.id]);
  }

  private async commit(
    events: string[],
    given: Partial<SavedRun>,
    replaces: boolean,
    also?: Change['also'],
  ): Promise<void> {
    const { run, services, stored } = this;
    const now = Math.floor(services.store.now());
    const noted = { ...this.change };
    const change = { ...noted, updated_at: now, lease_until: now + LEASE_MS, ...given };
    const rows = await (await services.database()).transaction().execute(async (transaction) => {
      if (!stored)
        await transaction
          .insertInto('saved_runs')
          .values({ ...run, ...change })
          .execute();
      else if (!(await changeRun(transaction, run, change))) throw new TakenOverError();
      if (replaces && stored) await transaction.deleteFrom('journal').where('run_id', '=', run.id).execute();
      const next = await insertEvents(transaction, services.keys, run.id, replaces ? 0 : (stored?.rows ?? 0), events);
      await also?.(transaction, { ...run, ...change });
      return next;
    });
    Object.assign(run, change);
    if (noted.crashes === 0) delete this.change.crashes;
    const bytes = replaces ? events.reduce((sum, text) => sum + text.length, 0) : (stored?.bytes ?? 0);
    this.stored = { rows, bytes };
    if (run.state === 'running') this.release ??= holdLease(services, run.id);
  }
}

const leases: WeakMap<Services, { ids: Set<string>; stop(): void }> = new WeakMap();

/** Renews the lease on a run until the function that it returns is called. One statement serves all of a process's runs. */
export function holdLease(services: Services, id: string): () => void {
  const { store, database } = services;
  const renew = async (): Promise<unknown> =>
    (await database())
      .updateTable('saved_runs')
      .set({ lease_until: Math.floor(store.now()) + LEASE_MS })
      .where('owner', '=', store.lease.id)
      .where('id', 'in', [...held.ids])
      .execute();
  const held = leases.get(services) ?? { ids: new Set<string>(), stop: store.lease.keep(renew) };
  leases.set(services, held);
  held.ids.add(id);
  return (): void => {
    if (!held.ids.delete(id) || held.ids.size > 0) return;
    held.stop();
    leases.delete(services);
  };
}

/** Whether this process is running or waking the run, whatever its lease says after a stall. */
export function isHeld(services: Services, id: string): boolean {
  return leases.get(services)?.ids.has(id) === true;
}
