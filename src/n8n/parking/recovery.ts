// Keeps n8n's own ways of dealing with crashed and stopped executions away from the runs that Headway goes on with.

import { runOfExecution, type SavedRun } from '../../journal/table';
import type { Runtime } from '../../runtime/runtime';
import { wrapMethod } from '../hook/internals';
import type { Job } from '../hook/workflows/job-line';
import { annotateStopped } from '../tracing/stopped';
import { answerAsParked, type ExecutionData, type Runner, readExecution, setStatus, statusOf } from './engine';
import { endRun, revived } from './wake';

type ById = (this: object, executionId: string, ...rest: unknown[]) => Promise<unknown>;
type ProcessError = (
  this: Runner,
  error: Error,
  startedAt: Date,
  mode: string,
  executionId: string,
  ...rest: unknown[]
) => Promise<unknown>;
type StalledJob = Job & { data: { executionId: string }; queue: { settings?: { maxStalledCount?: number } } };
type ProcessJob = (this: object, job: StalledJob, ...rest: unknown[]) => Promise<unknown>;
type Enqueued = { id: string; mode: string; data?: ExecutionData }[];
type FindEnqueued = (this: object) => Promise<Enqueued | { executions: Enqueued }>;

// Far deeper than workflows nest, and a bound on the queries for one execution.
const DEEPEST_NESTING = 100;

/** If the database cannot say, n8n does as it would without Headway. */
async function goingOn(opening: Promise<Runtime>, executionId: string): Promise<SavedRun | undefined> {
  const look = async (): Promise<SavedRun | undefined> => runOfExecution(await (await opening).database(), executionId);
  return look().catch(() => undefined);
}

/** The executions that are part of a run that goes on. None, if the database cannot say. */
export async function executionsGoingOn(opening: Runtime | Promise<Runtime>): Promise<Set<string>> {
  const look = async (): Promise<string[]> => {
    const runs = (await (await opening).database()).selectFrom('saved_runs').select(['execution_id', 'children']);
    const rows = await runs.where('state', 'in', ['running', 'parked', 'waking']).execute();
    return rows.flatMap(({ execution_id, children }) => [execution_id, ...children.split(',')]);
  };
  return new Set(await look().catch(() => []));
}

async function notGoingOn(opening: Promise<Runtime>, ids: string[]): Promise<string[]> {
  const ours = await executionsGoingOn(opening);
  return ids.filter((id) => !ours.has(String(id)));
}

/** At its start n8n marks what was running as crashed, starts error workflows, and may unpublish the workflow. */
export function spareFromRecovery(recoveryService: object, opening: Promise<Runtime>): void {
  wrapMethod<ById>(
    recoveryService,
    'recoverFromLogs',
    (recover) =>
      async function (this: object, executionId: string, ...rest: unknown[]): Promise<unknown> {
        return (await notGoingOn(opening, [executionId])).length > 0 ? recover.call(this, executionId, ...rest) : null;
      },
  );
}

export function spareFromMarking(executionRepository: object, opening: Promise<Runtime>): void {
  wrapMethod<(this: object, ids: string | string[], ...rest: unknown[]) => Promise<unknown>>(
    executionRepository,
    'markAsCrashed',
    (mark) =>
      async function (this: object, ids: string | string[], ...rest: unknown[]): Promise<unknown> {
        return mark.call(this, await notGoingOn(opening, [ids].flat()), ...rest);
      },
  );
}

/** At its start n8n runs a sub-workflow that a crash caught before its first node. The revived parent starts it as well. */
export function spareFromEnqueued(executionService: object, opening: Promise<Runtime>): void {
  wrapMethod<FindEnqueued>(
    executionService,
    'findAllEnqueuedExecutions',
    (find) =>
      async function (this: object): ReturnType<FindEnqueued> {
        const found = await find.call(this);
        const executions = Array.isArray(found) ? found : found.executions;
        const children = executions.filter(({ mode }) => mode === 'integrated');
        const ours = children.length > 0 ? await executionsGoingOn(opening) : new Set<string>();
        for (const child of ours.size > 0 ? children : []) {
          if (!(await descendsFrom(child.data, ours))) continue;
          executions.splice(executions.indexOf(child), 1);
          await setStatus(child.id, 'crashed');
        }
        return found;
      },
  );
}

async function descendsFrom(data: ExecutionData | undefined, ancestors: Set<string>): Promise<boolean> {
  let id = data?.parentExecution?.executionId;
  for (let depth = 0; id !== undefined && depth < DEEPEST_NESTING; depth++) {
    if (ancestors.has(id)) return true;
    id = (await readExecution(id))?.data?.parentExecution?.executionId;
  }
  return false;
}

/** A minute or so after a worker has died, the queue fails its jobs, and n8n would overwrite their executions. */
export function spareFromStalls(runnerPrototype: object, opening: Promise<Runtime>): void {
  wrapMethod<ProcessError>(
    runnerPrototype,
    'processError',
    (process) =>
      async function (this: Runner, ...args: Parameters<ProcessError>): Promise<unknown> {
        const [error, , , executionId] = args;
        if (!/stalled/i.test(`${error?.constructor.name} ${error?.message}`)) return process.apply(this, args);
        if (revived.has(executionId)) return undefined;
        if (!(await goingOn(opening, executionId)) && (await statusOf(executionId)) === 'running')
          return process.apply(this, args);
        return answerAsParked(executionId);
      },
  );
}

/** n8n 1 runs such a job once more, from its start. */
export function skipStalledJobs(jobProcessor: object, opening: Promise<Runtime>): void {
  wrapMethod<ProcessJob>(
    jobProcessor,
    'processJob',
    (process) =>
      async function (this: object, job: StalledJob, ...rest: unknown[]): Promise<unknown> {
        const { queue, id, data } = job;
        const hasStalled =
          queue.settings?.maxStalledCount && (await queue.client.hget(queue.toKey(String(id)), 'stalledCounter'));
        const isOurs =
          hasStalled &&
          ((await goingOn(opening, data.executionId)) || (await statusOf(data.executionId)) !== 'running');
        return isOurs ? { success: true } : process.call(this, job, ...rest);
      },
  );
}

/** A parked execution that is stopped holds nobody back any longer. */
export function endStopped(executionService: object, opening: Promise<Runtime>): void {
  wrapMethod<ById>(
    executionService,
    'stop',
    (stop) =>
      async function (this: object, executionId: string, ...rest: unknown[]): Promise<unknown> {
        const result = await stop.call(this, executionId, ...rest);
        const run = await goingOn(opening, executionId);
        // Whoever wakes it finds that it has been stopped.
        if (run?.state === 'parked' && !run.replay) await endRun(await opening, run, true).catch(() => {});
        void annotateStopped(await opening, executionId);
        return result;
      },
  );
}
