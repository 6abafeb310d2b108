import { messageOf } from '../../common/errors';
import type { Answer } from '../../journal/again';
import { eventsFrom, type JournalEvent, type Journals, TOP } from '../../journal/execution-journal';
import { readJournals } from '../../journal/rows';
import { changeRun, newToken, readRun, type SavedRun, setTouched } from '../../journal/table';
import { JournalWriter, TakenOverError } from '../../journal/writer';
import type { TrackedRun } from '../../limiter/order/tracked-run';
import type { Runtime } from '../../runtime/runtime';
import { LEASE_MS } from '../../storage/lease';
import { Tracer } from '../tracing/tracer';
import type { Stall } from './survey';

/** Why a node runs again. After parking or a crash it is `resume`. */
export type Again = { how: 'resume' | 'retry' } | { how: 'replay'; answer?: Answer };

/** What a woken execution carries, so that the process which runs it can claim its run. */
export interface Ticket {
  id: string;
  token: string;
  again: Again;
}

/** What a run is parked for. */
export interface ParkReason {
  meter?: { key: string; name: string };
  notBefore?: number;
  /** As far as can be told. */
  waitMs: number;
  /** What later runs must not overtake it on. */
  names: string[];
}

/** One execution of a run, as the run sees it. */
export interface Member {
  readonly executionId: string;
  /** False between two nodes, when its data is not fit to be saved. */
  readonly isInNode: boolean;
  /** Makes its journal start from the node that it is in. */
  rebase(): void;
}

// A retry of a failed save costs as much as the save.
const SAVE_AGAIN_MS = 30_000;

/** A top execution with the sub-workflows that it waits for, while this process runs it. */
export class LiveRun<Execution extends Member = Member> {
  /** Its executions that have not ended, the top one first. */
  readonly executions: Set<Execution> = new Set();
  journals: Journals = new Map();
  writer: JournalWriter | undefined;
  /** Set from when it is told to park until it has. */
  parking: ParkReason | undefined;
  /** The ids of the sub-executions that have parked. */
  readonly parkedChildren: Set<string> = new Set();
  /** Another process has it now, so it must end without a trace. */
  isTakenOver: boolean = false;
  /** Letters of nodes that went on without some calls, and the size of their checkpoints. */
  readonly handled: { letters: number; bytes: number } = { letters: 0, bytes: 0 };
  /** It is the replay of such a letter. */
  isOnlyOneNode: boolean = false;
  onTakenOver: (() => void) | undefined;
  /** What it waited for at the last look. */
  stall: Stall | undefined;
  readonly tracer: Tracer;
  private failedAt: number = -Infinity;

  /** `facts` is undefined for a run that n8n could not be made to go on with. */
  constructor(
    readonly runtime: Runtime,
    readonly tracked: TrackedRun,
    readonly facts: (() => Pick<SavedRun, 'workflow_id' | 'workflow_name' | 'execution_id' | 'node'>) | undefined,
  ) {
    this.tracer = new Tracer(runtime, tracked);
  }

  get isSaved(): boolean {
    return this.writer !== undefined && !this.writer.isAbandoned;
  }

  get canBeSaved(): boolean {
    if (!this.facts || this.runtime.clock.elapsed() - this.failedAt < SAVE_AGAIN_MS) return false;
    return [...this.executions].every(({ isInNode }) => isInNode);
  }

  emit(event: JournalEvent, isProgress: boolean): void {
    this.writer?.append(event, isProgress);
  }

  /** Resolves once what has been emitted would survive a crash. */
  flushed(): Promise<void> | undefined {
    return this.writer?.flushed().catch((error: unknown) => {
      this.loseTo(error);
      throw error;
    });
  }

  /** From now on it survives a crash. It never rejects. */
  save(): Promise<boolean> {
    return this.write(() => {
      for (const execution of this.executions) execution.rebase();
    });
  }

  /** Its executions have made their journals start from their nodes already. */
  saveForParking({ names }: ParkReason): Promise<boolean> {
    const children = [...this.parkedChildren].join();
    return this.write(() => {}, { children }, names);
  }

  newRow(state: SavedRun['state']): SavedRun {
    const { store } = this.runtime;
    const now = Math.floor(store.now());
    return {
      ...(this.facts as NonNullable<LiveRun['facts']>)(),
      id: newToken(),
      state,
      token: newToken(),
      owner: store.lease.id,
      lease_until: now + LEASE_MS,
      started_at: Math.floor(this.tracked.startedAt),
      updated_at: now,
      wake_at: 0,
      meter: '',
      budget: '',
      crashes: 0,
      idle: 0,
      restarts: 0,
      letter_id: null,
      replay: null,
      children: '',
    };
  }

  /** Takes the run that its ticket names, with its journals. Rejects if there is none. */
  async claim({ id, token }: Ticket): Promise<void> {
    const { runtime } = this;
    const database = await runtime.database();
    const found = await readRun(database, id);
    if (!found) throw new Error("Headway's record of what this execution has sent is gone, so it cannot safely go on.");
    const now = Math.floor(runtime.store.now());
    const { id: owner } = runtime.store.lease;
    const change = {
      ...this.facts?.(),
      node: found.node,
      state: 'running',
      token: newToken(),
      owner,
      replay: null,
    } as const;
    const row = { ...found, ...change, lease_until: now + LEASE_MS, wake_at: now, children: '' };
    if (!(await changeRun(database, { id, token }, row))) return this.loseTo(new TakenOverError());
    // The lease is held from here, since a large journal takes a while to read.
    const stored = { rows: 0, bytes: 0 };
    this.writer = new JournalWriter(runtime, row, stored);
    const { journals, ...size } = await readJournals(database, runtime.keys, id);
    Object.assign(stored, size);
    this.journals = journals;
    this.isOnlyOneNode = journals.get(TOP)?.steps[0]?.isOnly === true;
  }

  private async write(prepare: () => void, row: Partial<SavedRun> = {}, names?: string[]): Promise<boolean> {
    const { runtime } = this;
    try {
      prepare();
      if (!this.isSaved) this.writer = new JournalWriter(runtime, this.newRow('running'));
      await this.writer?.write({
        row: { ...this.facts?.(), ...row },
        snapshot: eventsFrom(this.journals, TOP),
        also: names && ((transaction, run): Promise<void> => setTouched(transaction, run, names)),
      });
      return true;
    } catch (error) {
      this.failedAt = runtime.clock.elapsed();
      this.loseTo(error);
      const { execution_id: executionId } = this.facts?.() ?? {};
      if (!this.isTakenOver) runtime.log.error(`Execution ${executionId} cannot be saved for now: ${messageOf(error)}`);
      return false;
    }
  }

  private loseTo(error: unknown): void {
    if (!(error instanceof TakenOverError) || this.isTakenOver) return;
    this.isTakenOver = true;
    this.writer?.close();
    this.onTakenOver?.();
  }
}
