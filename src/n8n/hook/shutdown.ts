import { sleep } from '../../common/clock';
import { variable } from '../../config/home';
import type { Runtime } from '../../runtime/runtime';
import type { Parking } from '../parking';

// Docker kills a container 10 s after asking it to stop, whatever time n8n allows itself.
const LONGEST_GRACE_MS = 5_000;
// Runs are parked before the calls that still wait are given up on.
const CALLERS_SHARE = 0.8;
const PARKING_MS = 3_000;
const N8N_TIMEOUT_SECONDS = 30;
const LOOK_EVERY_MS = 50;
// Every call waits for a turn of the event loop. One that is there for this many looks is held by its budget.
const STUCK_AFTER_LOOKS = 5;

/**
 * Once n8n is told to stop, runs that wait are parked. Calls that cannot be parked get a few seconds, and are then given
 * up on if they still wait. Returns the function for n8n's `n8n.stop` hook.
 */
export function watchShutdown(opening: Promise<Runtime>, parking: Parking): () => Promise<void> {
  let stopping: Promise<unknown> | undefined;
  const begin = (): Promise<unknown> => {
    // The hook reports a runtime that cannot be opened.
    stopping ??= Promise.allSettled([
      parking.stop(graceMsOf(process.env) * CALLERS_SHARE),
      opening.then((runtime) => windDown(runtime, () => parking.monitor?.hasSavedRuns === true)),
    ]);
    return stopping;
  };
  for (const signal of ['SIGTERM', 'SIGINT'] as const) {
    // To be the only listener would keep the signal from ending the process.
    if (process.listenerCount(signal) > 0) process.prependOnceListener(signal, begin);
  }
  // n8n awaits this before it cancels executions, which would drop their queued calls, and before it exits.
  return async (): Promise<void> => {
    await begin();
    await opening.then(
      (runtime) => runtime.settle(),
      () => {},
    );
  };
}

/** Resolves when the queue is first empty, and goes on watching it for as long as the process lives. */
export async function windDown({ clock, limiter, env, log }: Runtime, isParking: () => boolean): Promise<void> {
  limiter.isStopping = true;
  const graceEndsAt = clock.elapsed() + graceMsOf(env);
  let looks = 0;
  const look = (): void => {
    looks = limiter.waiting > 0 ? looks + 1 : 0;
    if (looks >= STUCK_AFTER_LOOKS && clock.elapsed() >= graceEndsAt) {
      log.warn(`n8n is stopping with ${limiter.waiting} calls waiting, and gives them up.`);
      looks = 0;
      limiter.dismiss();
    }
    clock.after(LOOK_EVERY_MS, look, { background: true });
  };
  look();
  while (limiter.waiting > 0 || (isParking() && clock.elapsed() < graceEndsAt + PARKING_MS))
    await sleep(clock, LOOK_EVERY_MS);
}

function graceMsOf(env: NodeJS.ProcessEnv): number {
  const seconds = Number(variable(env, 'N8N_GRACEFUL_SHUTDOWN_TIMEOUT')) || N8N_TIMEOUT_SECONDS;
  return Math.min(LONGEST_GRACE_MS, (seconds * 1_000) / 3);
}
