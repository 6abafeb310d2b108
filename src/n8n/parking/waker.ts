import { setImmediate } from 'node:timers/promises';
import { messageOf } from '../../common/errors';
import type { SavedRun } from '../../journal/table';
import { isHeld } from '../../journal/writer';
import { readHolds } from '../../limiter/holds';
import { type Outlook, readOutlook } from '../../limiter/outlook';
import type { Runtime } from '../../runtime/runtime';
import type { Database } from '../../storage/database';
import { liveExecutions } from './executions';
import { Suspects } from './suspects';
import { wake } from './wake';

const IDLE_LOOK_MS = 500;
const BUSY_LOOK_MS = 50;
/** Time for a run to be started and to reach its call. */
const LEAD_MS = 1_500;
/** Of runs that have been handed to n8n and have not started, since those queue ahead of everyone else's. */
const MOST_WAKING = 8;
const MOST_WAITING = 10;

/** Wakes parked runs in order as their budgets have room, and revives those of dead processes. It runs in n8n's main process. */
export class Waker {
  /** The meter of each run that is being woken. */
  private readonly waking: Map<string, string> = new Map();
  private readonly lookAt: Map<string, number> = new Map();
  private readonly suspects: Suspects = new Suspects();
  private isStopped: boolean = false;
  private isFailing: boolean = false;

  constructor(private readonly runtime: Runtime) {}

  start(): void {
    void this.loop();
  }

  stop(): void {
    this.isStopped = true;
  }

  private async loop(): Promise<void> {
    const { clock, log } = this.runtime;
    let isBusy = false;
    try {
      isBusy = await this.look(await this.runtime.database());
      this.isFailing = false;
    } catch (error) {
      if (!this.isFailing && !this.isStopped) log.error(`Parked runs cannot be woken for now: ${messageOf(error)}`);
      this.isFailing = true;
    }
    if (!this.isStopped)
      clock.after(isBusy ? BUSY_LOOK_MS : IDLE_LOOK_MS, () => void this.loop(), { background: true });
  }

  /** Resolves with whether more are about to be woken. */
  private async look(database: Database): Promise<boolean> {
    const { store, clock } = this.runtime;
    const now = Math.floor(store.now());
    const runs = database.selectFrom('saved_runs').selectAll().orderBy('started_at');
    const dead = runs.where('state', 'in', ['running', 'waking']).where('lease_until', '<', now);
    const orphans = (await dead.limit(10 * MOST_WAKING).execute()).filter(
      (run) => !isHeld(this.runtime, run.id) && !liveExecutions.has(run.execution_id),
    );
    await this.wakeAll(await this.suspects.admit(database, orphans, now));
    const due = database
      .selectFrom('saved_runs')
      .where('state', '=', 'parked')
      .where('wake_at', '<=', now + LEAD_MS / 3);
    const meters = await due
      .select(({ fn }) => ['meter', 'budget', fn.min('started_at').as('first')])
      .groupBy(['meter', 'budget'])
      .orderBy('first')
      .execute();
    const holds = meters.length > 0 ? await readHolds(store) : [];
    for (const key of this.lookAt.keys()) if (clock.elapsed() >= (this.lookAt.get(key) ?? 0)) this.lookAt.delete(key);
    let isBusy = orphans.length > 0;
    for (const { meter: key, budget: name } of meters.filter(({ meter }) => !this.lookAt.has(meter))) {
      const outlook = await readOutlook(store, { key, name }, holds);
      const isNear = outlook.waitMs(0) <= LEAD_MS + 2 * IDLE_LOOK_MS;
      if (!isNear) this.lookAt.set(key, clock.elapsed() + IDLE_LOOK_MS);
      isBusy ||= isNear;
      const room = this.roomOn(key, outlook);
      if (room > 0)
        await this.wakeAll(await due.selectAll().where('meter', '=', key).orderBy('started_at').limit(room).execute());
    }
    return isBusy;
  }

  private roomOn(key: string, { executions, inFlight, pause, waitMs }: Outlook): number {
    const ahead = executions + [...this.waking.values()].filter((meter) => meter === key).length;
    // After a pause one call goes first, and the rest follow its success.
    const most = pause ? (ahead + inFlight === 0 ? 1 : 0) : MOST_WAITING - ahead;
    let room = 0;
    while (room < most && waitMs(ahead + room) <= LEAD_MS) room += 1;
    return room;
  }

  private async wakeAll(runs: SavedRun[]): Promise<void> {
    for (const run of runs) {
      if (this.isStopped || this.waking.size >= MOST_WAKING) return;
      if (this.waking.has(run.id)) continue;
      this.waking.set(run.id, run.meter);
      // Each is handed to n8n before the next, which keeps their order.
      await new Promise<void>((handedOver) => {
        wake(this.runtime, run, this.suspects.tooManyCrashes(run), handedOver)
          .catch((error: unknown) =>
            this.runtime.log.error(`Execution ${run.execution_id} could not be woken: ${messageOf(error)}`),
          )
          .finally(() => {
            this.waking.delete(run.id);
            handedOver();
          });
      });
      await setImmediate();
    }
  }
}
