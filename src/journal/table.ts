import { randomBytes } from 'node:crypto';
import type { Updateable } from 'kysely';
import { DAY_MS } from '../common/time';
import type { Database } from '../storage/database';

/**
 * - running: a process runs it under a lease. If that runs out, it is revived.
 * - parked: it waits for its budget.
 * - waking: it has been handed to n8n, which has yet to start it.
 * - failed: it has failed or been stopped, and its journal is kept for a retry in n8n.
 * - letter: it waits for a person.
 * - done: an earlier execution of it has failed, and must not be retried now.
 */
export type RunState = 'running' | 'parked' | 'waking' | 'failed' | 'letter' | 'done';

/** An execution with its sub-workflows, once it has waited or failed. */
export interface SavedRun {
  id: string;
  state: RunState;
  /** Changes whenever the run changes hands. Whoever holds an older one can write nothing more. */
  token: string;
  /** The lease of the process that runs or wakes it. */
  owner: string | null;
  lease_until: number;
  workflow_id: string;
  workflow_name: string;
  execution_id: string;
  node: string;
  /** Parked runs wake in this order. */
  started_at: number;
  updated_at: number;
  /** It is not woken before. While it runs, when it was woken. */
  wake_at: number;
  /** The key of the meter that it waits for, or an empty text. */
  meter: string;
  budget: string;
  /** Crashes since it last got anywhere. */
  crashes: number;
  /** 1 while it does nothing but wait, when a crash cannot be its doing. */
  idle: number;
  /** While it goes over work that it has done before: how many times in a row it has begun that. Otherwise 0. */
  restarts: number;
  letter_id: string | null;
  /** Set by a replay of its letter: what the person has said, as JSON. */
  replay: string | null;
  /** The ids of its parked sub-executions, with commas between. */
  children: string;
}

declare module '../storage/database' {
  interface Tables {
    saved_runs: SavedRun;
    journal: { run_id: string; position: number; sealed: Uint8Array };
    /** What a parked run has touched, and the executions of a run that have failed. */
    run_names: { run_id: string; name: string; started_at: number };
  }
}

export const EXECUTION_PREFIX = 'execution:';
/** As long as n8n keeps an execution by default. */
const ENDED_KEPT_MS = 14 * DAY_MS;

export function newToken(): string {
  return randomBytes(9).toString('base64url');
}

/** Changes a run if nobody else has had it since it was read. */
export async function changeRun(
  database: Database,
  { id, token }: Pick<SavedRun, 'id' | 'token'>,
  change: Updateable<SavedRun>,
): Promise<boolean> {
  const update = database.updateTable('saved_runs').set(change).where('id', '=', id).where('token', '=', token);
  return (await update.executeTakeFirst()).numUpdatedRows > 0n;
}

export function readRun(database: Database, id: string): Promise<SavedRun | undefined> {
  return database.selectFrom('saved_runs').selectAll().where('id', '=', id).executeTakeFirst();
}

/** The run that an execution is, or was until it failed. */
export async function runOfExecution(database: Database, executionId: string): Promise<SavedRun | undefined> {
  const names = database.selectFrom('run_names').select('run_id');
  const named = await names.where('name', '=', EXECUTION_PREFIX + executionId).executeTakeFirst();
  if (named) return readRun(database, named.run_id);
  const live = database.selectFrom('saved_runs').selectAll().where('state', 'in', ['running', 'parked', 'waking']);
  return live.where('execution_id', '=', executionId).executeTakeFirst();
}

/** Lets a retry of the run's present execution find it. */
export async function nameExecution(database: Database, run: Pick<SavedRun, 'id' | 'execution_id'>): Promise<void> {
  await database
    .insertInto('run_names')
    .values({ run_id: run.id, name: EXECUTION_PREFIX + run.execution_id, started_at: 0 })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Replaces what later runs must not overtake it on. */
export async function setTouched(database: Database, run: SavedRun, names: string[]): Promise<void> {
  await database.deleteFrom('run_names').where('run_id', '=', run.id).where('started_at', '>', 0).execute();
  const rows = [...new Set(names)].map((name) => ({ run_id: run.id, name, started_at: run.started_at }));
  if (rows.length > 0) await database.insertInto('run_names').values(rows).execute();
}

export async function deleteRuns(database: Database, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await database.deleteFrom('journal').where('run_id', 'in', ids).execute();
  await database.deleteFrom('run_names').where('run_id', 'in', ids).execute();
  await database.deleteFrom('saved_runs').where('id', 'in', ids).execute();
}

/** Deletes its journal. Only a run that an execution could still be retried as leaves a row behind. */
export async function finishRun(database: Database, run: SavedRun): Promise<void> {
  await setTouched(database, run, []);
  const hasFailed = await database
    .selectFrom('run_names')
    .select('name')
    .where('run_id', '=', run.id)
    .executeTakeFirst();
  if (!hasFailed) return deleteRuns(database, [run.id]);
  await database.deleteFrom('journal').where('run_id', '=', run.id).execute();
  await changeRun(database, run, { state: 'done', owner: null, letter_id: null });
}

export async function deleteExpiredRuns(database: Database, now: number): Promise<void> {
  const ended = database.selectFrom('saved_runs').select('id').where('state', 'in', ['failed', 'done']);
  for (;;) {
    const rows = await ended
      .where('updated_at', '<', Math.floor(now - ENDED_KEPT_MS))
      .limit(100)
      .execute();
    if (rows.length === 0) return;
    await database.transaction().execute((each) =>
      deleteRuns(
        each,
        rows.map(({ id }) => id),
      ),
    );
  }
}

export interface ParkedGroup {
  budget: string;
  workflowId: string;
  workflowName: string;
  runs: number;
  /** When the first of them started. */
  since: number;
}

/** The parked runs, counted by budget and workflow. The largest groups come first. */
export async function listParked(database: Database): Promise<ParkedGroup[]> {
  const rows = await database
    .selectFrom('saved_runs')
    .select(({ fn }) => [
      'budget',
      'workflow_id',
      fn.max('workflow_name').as('name'),
      fn.countAll().as('runs'),
      fn.min('started_at').as('since'),
    ])
    .where('state', '=', 'parked')
    .groupBy(['budget', 'workflow_id'])
    .orderBy('runs', 'desc')
    .execute();
  return rows.map(({ budget, workflow_id, name, runs, since }) => ({
    budget,
    workflowId: workflow_id,
    workflowName: name,
    runs: Number(runs),
    since: Number(since),
  }));
}
