// Tells a run that crashes n8n from those that were only beside it.
import { LRUCache } from 'lru-cache';
import type { SavedRun } from '../../journal/table';
import type { Database } from '../../storage/database';

const MOST_CRASHES = 2;
const MOST_RESTARTS = 5;
/** With so many runs active, any of them may have been the cause. */
const CROWD = 3;
// A suspect that has lasted this long no longer keeps the next one waiting.
const TRIAL_MS = 10_000;

/** Its process died while it was doing more than waiting. To have been caught once on its way back shows nothing. */
function isSuspect({ state, idle, restarts }: SavedRun): boolean {
  return state === 'running' && !idle && restarts !== 1;
}

/** The run's counts once it is woken. Work that has gone well before is seldom the cause, and is counted apart. */
export function countsAfter({ state, idle, crashes, restarts }: SavedRun): Pick<SavedRun, 'crashes' | 'restarts'> {
  if (state !== 'running' || idle) return { crashes, restarts: state === 'waking' ? Math.max(1, restarts) : 1 };
  return restarts > 0 ? { crashes, restarts: restarts + 1 } : { crashes: crashes + 1, restarts: 1 };
}

export class Suspects {
  /** By dead process: how many suspects it left, counted before any was revived. */
  private readonly left: LRUCache<string, number> = new LRUCache({ max: 100 });

  /** The first of `orphans` that may be revived now. Suspects go one at a time, so that a second crash is one's own. */
  async admit(database: Database, orphans: SavedRun[], now: number): Promise<SavedRun[]> {
    const [first, second] = orphans.filter(isSuspect);
    if (!first) return orphans;
    for (const [owner, runs] of Object.entries(countBy(orphans.filter(isSuspect)))) {
      if (!this.left.has(owner)) this.left.set(owner, runs);
    }
    const onTrial = await database
      .selectFrom('saved_runs')
      .select('id')
      .where('state', 'in', ['running', 'waking'])
      .where((where) => where('crashes', '>', 0).or('restarts', '>', 1))
      .where('idle', '=', 0)
      .where('lease_until', '>=', now)
      .where('wake_at', '>', now - TRIAL_MS)
      .executeTakeFirst();
    const blocked = onTrial ? first : second;
    return blocked ? orphans.slice(0, orphans.indexOf(blocked)) : orphans;
  }

  /** How often n8n has crashed during the run, if that is too often for it to be revived. */
  tooManyCrashes(run: SavedRun): number | undefined {
    const { crashes, restarts } = countsAfter(run);
    const allowed = MOST_CRASHES + ((this.left.get(run.owner ?? '') ?? 0) >= CROWD ? 1 : 0);
    if (crashes > run.crashes && crashes >= allowed) return crashes;
    return restarts > MOST_RESTARTS ? crashes + MOST_RESTARTS : undefined;
  }
}

function countBy(runs: SavedRun[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { owner } of runs) counts[owner ?? ''] = (counts[owner ?? ''] ?? 0) + 1;
  return counts;
}
