import { expect, it, onTestFinished } from 'vitest';
import type { SavedRun } from '../../src/journal/table';
import { countsAfter, Suspects } from '../../src/n8n/parking/suspects';
import { openDatabase } from '../../src/storage/database';
import { removeFolder, tempFolder } from '../support/folders';

const NOW = 1_000_000;
const NAMES = {
  token: '',
  workflow_id: '',
  workflow_name: '',
  execution_id: '',
  node: '',
  meter: '',
  budget: '',
  children: '',
};
const TIMES = { lease_until: 0, started_at: 0, updated_at: 0, wake_at: 0 };
const run = (id: string, more: Partial<SavedRun> = {}): SavedRun => ({
  ...{ ...NAMES, ...TIMES, letter_id: null, replay: null },
  ...{ id, state: 'running', owner: 'dead', crashes: 0, idle: 0, restarts: 0, ...more },
});

async function open() {
  const home = tempFolder('suspects');
  const database = await openDatabase({ HEADWAY_HOME: home });
  onTestFinished(() => database.destroy().then(() => removeFolder(home)));
  const suspects = new Suspects();
  const admitted = async (runs: SavedRun[], now = NOW) =>
    (await suspects.admit(database, runs, now)).map(({ id }) => id);
  return { database, suspects, admitted };
}

it('revives the runs that were busy at a crash one at a time, in order with those that only waited', async () => {
  const { database, admitted } = await open();
  const orphans = [run('idle 1', { idle: 1 }), run('busy 1'), run('idle 2', { idle: 1 }), run('busy 2')];
  expect(await admitted(orphans)).toEqual(['idle 1', 'busy 1', 'idle 2']);
  const revived = run('busy 1', { owner: 'alive', crashes: 1, lease_until: NOW + 60_000, wake_at: NOW });
  await database.insertInto('saved_runs').values(revived).execute();
  expect([await admitted(orphans.slice(3)), await admitted(orphans.slice(3), NOW + 10_000)]).toEqual([[], ['busy 2']]);
  await database.updateTable('saved_runs').set({ crashes: 0 }).execute();
  expect(await admitted(orphans.slice(3))).toEqual(['busy 2']);
});

it('allows a third crash only where several runs were busy', async () => {
  const { suspects, admitted } = await open();
  const [few, many] = [
    [run('a'), run('b'), run('c', { idle: 1 })],
    ['d', 'e', 'f'].map((id) => run(id, { owner: 'other' })),
  ];
  await admitted([...few, ...many]);
  await admitted(many.slice(2));
  const verdicts = (found: SavedRun) => [0, 1, 2].map((crashes) => suspects.tooManyCrashes({ ...found, crashes }));
  expect([verdicts(few[0] as SavedRun), verdicts(many[2] as SavedRun)]).toEqual([
    [undefined, 2, 3],
    [undefined, undefined, 3],
  ]);
});

it('revives a run that crashes have caught on its way back, until the fifth in a row', async () => {
  const { suspects } = await open();
  let found = run('a', { crashes: 1, restarts: 1 });
  const verdicts = [];
  for (const _ of Array(5)) {
    verdicts.push(suspects.tooManyCrashes(found));
    found = { ...found, ...countsAfter(found) };
  }
  expect(verdicts).toEqual([undefined, undefined, undefined, undefined, 6]);
  expect(countsAfter({ ...found, idle: 1 })).toEqual({ crashes: 1, restarts: 1 });
});
