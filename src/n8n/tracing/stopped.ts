// n8n keeps no record of the node that an execution was stopped in, so one is added that says how far it had come.
import { sleep } from '../../common/clock';
import { messageOf } from '../../common/errors';
import type { Runtime } from '../../runtime/runtime';
import { readTrace } from '../../traces/table';
import type { Trace } from '../../traces/trace';
import { describeStop } from '../../traces/words';
import { readExecution, storedExecutions } from '../parking/engine';
import { hintOf } from './hints';

const LOOK_EVERY_MS = 250;
// The process that ran it writes its trace once n8n has saved it.
const LOOKS = 20;

/** It never rejects. */
export function annotateStopped(runtime: Runtime, executionId: string): Promise<void> {
  return annotate(runtime, executionId).catch((error: unknown) =>
    runtime.log.warn(`Execution ${executionId} was stopped, and no hint could be added to it: ${messageOf(error)}`),
  );
}

async function annotate(runtime: Runtime, executionId: string): Promise<void> {
  const trace = await stoppedTrace(runtime, executionId);
  if (!trace?.progress) return;
  const saved = await readExecution(executionId);
  if (saved?.status !== 'canceled' || !saved.data) return;
  const { resultData } = saved.data;
  const text = `Headway: ${describeStop(trace)}`;
  if (resultData.error) resultData.error.description = text;
  // The node may be one of a sub-workflow's.
  if (trace.progress.workflowId === trace.workflowId) {
    const tasks = resultData.runData[trace.progress.node] ?? [];
    const earlier = saved.data.parkedByHeadway ? tasks.slice(0, -1) : tasks;
    const task = {
      startTime: trace.updatedAt,
      executionTime: 0,
      executionStatus: 'canceled',
      source: [],
      data: { main: [[]] },
    };
    resultData.runData[trace.progress.node] = [...earlier, { ...task, hints: [hintOf(text)] }];
  }
  await storedExecutions().updateExistingExecution(executionId, { data: saved.data });
}

async function stoppedTrace({ database, store, clock }: Runtime, executionId: string): Promise<Trace | undefined> {
  for (let look = 0; look < LOOKS; look++) {
    const trace = await readTrace(await database(), executionId, store.now());
    if (trace?.state === 'stopped') return trace;
    await sleep(clock, LOOK_EVERY_MS);
  }
  return undefined;
}
