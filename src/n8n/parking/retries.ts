// n8n's own retry of an execution goes on from the run's journal, so that it and a replay never both send a write.
import { changeRun, runOfExecution, type SavedRun } from '../../journal/table';
import { holdLease } from '../../journal/writer';
import type { Runtime } from '../../runtime/runtime';
import { wrapMethod } from '../hook/internals';
import { n8nWorkflow } from '../nodes/n8n-workflow';
import type { Runner, StartData } from './engine';
import type { Ticket } from './live-run';
import { claim, startDataOf } from './wake';

type Run = (this: Runner, data: StartData, ...rest: unknown[]) => Promise<string>;

export function journalRetries(runnerPrototype: object, opening: Promise<Runtime>): void {
  wrapMethod<Run>(
    runnerPrototype,
    'run',
    (run) =>
      async function (this: Runner, data: StartData, ...rest: unknown[]): Promise<string> {
        const [first] = data.executionData?.executionData?.nodeExecutionStack ?? [];
        const start = (): Promise<string> => run.call(this, data, ...rest);
        if (
          data.executionMode !== 'retry' ||
          !data.retryOf ||
          (first?.headway as Ticket | undefined)?.again.how === 'replay'
        )
          return start();
        const runtime = await opening;
        const database = await runtime.database();
        const found = await runOfExecution(database, String(data.retryOf));
        if (!found) return start();
        const saved = await take(runtime, found, data);
        const release = holdLease(runtime, saved.id);
        try {
          const id = await start();
          await changeRun(database, saved, { execution_id: id });
          void this.activeExecutions.getPostExecutePromise(id).then(release, release);
          return id;
        } catch (error) {
          release();
          await changeRun(database, saved, found);
          throw error;
        }
      },
  );
}

async function take(runtime: Runtime, found: SavedRun, data: StartData): Promise<SavedRun> {
  const refuse = (why: string): Error =>
    new (n8nWorkflow().UserError)(`Headway stopped this retry, since it would send calls twice. ${why}`);
  const later = `The job has gone on as execution ${found.execution_id}.`;
  const [first] = data.executionData.executionData.nodeExecutionStack;
  const isLatest = found.execution_id === String(data.retryOf);
  if (found.state !== 'failed' && found.state !== 'letter')
    throw refuse(isLatest ? 'The execution goes on by itself.' : later);
  if (!isLatest && first?.node.name !== found.node) throw refuse(`${later} Retry that one.`);
  const letters = (await runtime.database()).selectFrom('letters').select('state');
  const letter = await letters.where('id', '=', found.letter_id ?? '').executeTakeFirst();
  if (letter?.state === 'uncertain' || letter?.state === 'handled') {
    throw refuse(`Go on with "headway letters replay ${found.letter_id}".`);
  }
  const saved = await claim(runtime, found, { crashes: 0, restarts: 0 });
  if (!saved) throw refuse('It has just been replayed or retried.');
  try {
    const own = await startDataOf(runtime, saved, { how: 'retry' });
    if (own) data.executionData = own.executionData;
  } catch (error) {
    await changeRun(await runtime.database(), saved, found);
    throw error;
  }
  const stack = data.executionData.executionData.nodeExecutionStack;
  // The user may have chosen to retry with the workflow as it is now.
  for (const entry of stack)
    entry.node = data.workflowData.nodes.find(({ name }) => name === entry.node.name) ?? entry.node;
  const ticket: Ticket = { id: saved.id, token: saved.token, again: { how: 'retry' } };
  Object.assign(stack[0] ?? {}, { headway: ticket });
  return saved;
}
