// Hands one saved run back to n8n.
import { setImmediate } from 'node:timers/promises';
import { sleep } from '../../common/clock';
import { messageOf } from '../../common/errors';
import { keepRunLetter } from '../../dead-letters/keep/runs';
import type { Answer } from '../../journal/again';
import { TOP } from '../../journal/execution-journal';
import { readJournals } from '../../journal/rows';
import { changeRun, finishRun, nameExecution, newToken, readRun, type SavedRun, setTouched } from '../../journal/table';
import { holdLease, JournalWriter } from '../../journal/writer';
import type { Runtime } from '../../runtime/runtime';
import { LEASE_MS } from '../../storage/lease';
import { n8nService } from '../hook/internals';
import { type Checkpoint, readCheckpoint } from './checkpoint';
import { answerAsParked, existing, readExecution, runner, type StartData, setStatus, statusOf } from './engine';
import type { Again, Ticket } from './live-run';
import { countsAfter } from './suspects';

interface Ownership {
  getWorkflowProjectCached(workflowId: string): Promise<{ id: string }>;
}

const STARTED_LOOK_MS = 50;
// n8n takes a moment to let go of an execution that has just parked.
const LET_GO_MS = 5_000;
const HANDED_OVER_MS = 250;
let ownership: Ownership | undefined;

/** The executions that this process has revived, whose first jobs n8n will yet find stalled. */
export const revived: Set<string> = new Set();

/**
 * Resolves once the run has started, or will not. `handedOver` is called as soon as n8n has it. With `crashes`, it goes to
 * a person instead.
 */
export async function wake(
  runtime: Runtime,
  found: SavedRun,
  crashes: number | undefined,
  handedOver: () => void,
): Promise<void> {
  const { activeExecutions } = runner();
  const { execution_id: executionId, state } = found;
  const isReplay = found.replay !== null;
  const isActive = !isReplay && activeExecutions.has(executionId);
  if (isActive && state === 'parked' && runtime.store.now() - found.updated_at < LET_GO_MS) return;
  const status = await statusOf(executionId);
  if (!isReplay && !found.letter_id && (status === undefined || status === 'success' || status === 'canceled')) {
    return endRun(runtime, found, status === 'canceled');
  }
  const run = await claim(runtime, found, { ...countsAfter(found), idle: 0, wake_at: Math.floor(runtime.store.now()) });
  if (!run) return;
  const release = holdLease(runtime, run.id);
  try {
    if (isActive) await letGo(executionId);
    if (crashes) throw new Error(`n8n has crashed ${crashes === 2 ? 'twice' : `${crashes} times`} while running it`);
    const again: Again = isReplay
      ? { how: 'replay', answer: (JSON.parse(found.replay as string) as Answer | null) ?? undefined }
      : { how: 'resume' };
    const data = await startDataOf(runtime, run, again);
    if (!data) throw new Error('what it takes to go on was not saved');
    const isSame = !isReplay && status !== undefined;
    if (!isSame) Object.assign(data, { executionMode: 'retry', retryOf: status && executionId });
    if (state === 'running')
      runtime.log.info(`Reviving execution ${executionId} of workflow "${run.workflow_name}", whose process has died.`);
    const cancel = runtime.clock.after(HANDED_OVER_MS, handedOver, { background: true });
    const id = await runner().run(data, true, false, isSame ? await existing(executionId, status) : undefined);
    cancel();
    handedOver();
    await untilStarted(runtime, run, id);
  } catch (error) {
    await handToPerson(runtime, run, messageOf(error));
  } finally {
    release();
  }
}

export async function claim(
  { database, store }: Runtime,
  found: SavedRun,
  more: Partial<SavedRun>,
): Promise<SavedRun | undefined> {
  const lease = { owner: store.lease.id, lease_until: Math.floor(store.now()) + LEASE_MS };
  const change = { ...more, ...lease, state: 'waking', token: newToken() } as const;
  return (await changeRun(await database(), found, change)) ? { ...found, ...change } : undefined;
}

/** What makes n8n go on from the run's checkpoint. Undefined if it has none. */
export async function startDataOf(runtime: Runtime, run: SavedRun, again: Again): Promise<StartData | undefined> {
  const journal = (await readJournals(await runtime.database(), runtime.keys, run.id)).journals.get(TOP);
  if (!journal?.checkpoint) return undefined;
  const checkpoint = readCheckpoint(journal.checkpoint);
  if (journal.steps[0]?.isOnly) cutOffLaterNodes(checkpoint);
  const { data, workflowData, mode } = checkpoint;
  const ticket: Ticket = { id: run.id, token: run.token, again };
  Object.assign(data.executionData.nodeExecutionStack[0] ?? {}, { headway: ticket });
  if (again.how !== 'resume') data.parentExecution = undefined;
  ownership ??= n8nService<Ownership>(/[\\/]ownership\.service\.js$/, 'OwnershipService');
  const { id: projectId } = await ownership.getWorkflowProjectCached(workflowData.id);
  return {
    executionMode: mode,
    executionData: data,
    workflowData,
    projectId,
    // It names the editor that is watching.
    pushRef: mode === 'manual' ? (await readExecution(run.execution_id))?.data?.pushRef : undefined,
  };
}

function cutOffLaterNodes({ data, workflowData }: Checkpoint): void {
  const stack = data.executionData.nodeExecutionStack;
  stack.length = 1;
  Object.assign(data.executionData, { waitingExecution: {}, waitingExecutionSource: {} });
  delete workflowData.connections[stack[0]?.node.name ?? '']?.main;
}

/** n8n still waits for the job of a worker that has died. */
async function letGo(executionId: string): Promise<void> {
  revived.add(executionId);
  answerAsParked(executionId);
  await setImmediate();
}

async function untilStarted(runtime: Runtime, run: SavedRun, executionId: string): Promise<void> {
  const database = await runtime.database();
  if (executionId !== run.execution_id) await changeRun(database, run, { execution_id: executionId });
  for (let looks = 1; (await readRun(database, run.id))?.token === run.token; looks++) {
    const status = looks % 20 === 0 ? await statusOf(executionId) : 'running';
    if (status === 'canceled' && !run.letter_id) return endRun(runtime, run, true);
    // A worker skips an execution that some process has taken for crashed.
    if (status === 'crashed') return void (await changeRun(database, run, { state: 'parked', token: newToken() }));
    if (!['new', 'running', 'waiting'].includes(status ?? ''))
      throw new Error(`n8n did not start execution ${executionId}`);
    await sleep(runtime.clock, STARTED_LOOK_MS);
  }
}

/** For a run whose execution has been stopped or deleted, or has ended unnoticed. */
export async function endRun({ database }: Runtime, run: SavedRun, isStopped: boolean): Promise<void> {
  await (await database()).transaction().execute(async (transaction) => {
    const ended = { ...run, token: newToken() };
    if (!(await changeRun(transaction, run, { state: 'failed', owner: null, token: ended.token }))) return;
    await setTouched(transaction, ended, []);
    await (isStopped ? nameExecution(transaction, ended) : finishRun(transaction, ended));
  });
  for (const child of run.children.split(',').filter(Boolean)) await setStatus(child, 'canceled');
}

async function handToPerson(runtime: Runtime, run: SavedRun, cause: string): Promise<void> {
  if ((await readRun(await runtime.database(), run.id))?.token !== run.token) return;
  if (!run.letter_id && (await statusOf(run.execution_id)) === 'canceled') return endRun(runtime, run, true);
  const writer = new JournalWriter(runtime, run, { rows: 0, bytes: 0 });
  try {
    const reason = `Execution ${run.execution_id} could not go on: ${cause}.`;
    const id = await keepRunLetter(runtime, writer, {
      reason,
      state: 'pending',
      calls: [],
      executionIds: [run.execution_id],
    });
    runtime.log.error(`${reason} The rest of the job is kept as letter ${id}.`);
  } finally {
    writer.close();
  }
  for (const id of [run.execution_id, ...run.children.split(',').filter(Boolean)]) await setStatus(id, 'crashed');
}
