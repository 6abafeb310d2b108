// In queue mode, a main process that is told to stop waits for the end of every job that it has queued. n8n 1 also cancels
// those of webhooks with a Respond node. A paced run outlasts that wait, and needs only its worker to go on.
import { every, sleep } from '../../common/clock';
import type { Runtime } from '../../runtime/runtime';
import { roleOf } from '../hook/role';
import { answerAsParked, runner } from './engine';
import { liveExecutions } from './executions';
import { executionsGoingOn } from './recovery';

const LOOK_EVERY_MS = 200;

/** Resolves once n8n waits for no saved run. Each has `graceMs` to end first. It goes on until the process ends. */
export async function leaveToWorkers(runtime: Runtime, graceMs: number): Promise<void> {
  if (roleOf() === 'worker' || !runner().scalingService) return;
  const { clock } = runtime;
  const endsAt = clock.elapsed() + graceMs;
  while (clock.elapsed() < endsAt && (await savedOnWorkers(runtime)).length > 0) await sleep(clock, LOOK_EVERY_MS);
  const leave = async (): Promise<void> => {
    for (const id of await savedOnWorkers(runtime)) answerAsParked(id);
  };
  await leave();
  every(clock, LOOK_EVERY_MS, () => void (clock.elapsed() >= endsAt && leave()));
  // n8n forgets an execution a turn after its end.
  await sleep(clock, 0);
}

async function savedOnWorkers(runtime: Runtime): Promise<string[]> {
  const ids = [...(await executionsGoingOn(runtime))];
  return ids.filter((id) => runner().activeExecutions.has(id) && !liveExecutions.has(id));
}
