import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { airtableStandIn } from '../../support/apps/airtable';
import { background } from '../../support/job-kinds';
import { type N8n, n8nMajor, outputOf, startN8n } from '../../support/n8n';
import { type StandInProxy, startProxy } from '../../support/proxy';
import { hold, savedRuns } from '../../support/store';
import { type Script, startMock } from '../../support/vendors/mock';
import { waitFor } from '../../support/wait';
import { code, httpRequest, items, itemsWorkflow, node, workflow } from '../../support/workflows';
import { letters, untilStatus } from './restarts';

const CRASHING = join(__dirname, '../fixtures/crash-at-sub-workflow.js');
const airtable = airtableStandIn();
let n8n: N8n;
let proxy: StandInProxy;
let airtableCalls = 0;

beforeAll(async () => {
  const budgets = {
    held: { match: '127.0.0.1/held', limits: '100/s' },
    free: { match: '127.0.0.1/free', mode: 'off' },
  };
  // Airtable takes the second batch, and its reply is lost.
  const site = (request: any, response: any) =>
    airtable.sites['api.airtable.com']?.(
      request,
      ++airtableCalls === 2 ? Object.assign(response, { end() {} }) : response,
    );
  proxy = await startProxy({ ...airtable, sites: { 'api.airtable.com': site } });
  n8n = await startN8n({
    headway: { budgets },
    env: { ...proxy.env, N8N_RUNNERS_TASK_TIMEOUT: '300', EXTERNAL_HOOK_FILES: CRASHING },
  });
});
afterAll(() => Promise.all([n8n?.stop(), proxy.stop()]));

async function mock(script?: Script) {
  const api = await startMock(script);
  onTestFinished(api.stop);
  return api;
}

it('saves nothing of a run that never waits and never fails', async () => {
  const seen: unknown[] = [];
  const api = await mock(async () => {
    seen.push(...(await savedRuns(n8n)));
    return {};
  });
  const { status } = await n8n.call(await n8n.deploy(itemsWorkflow([httpRequest(`${api.url}/held`)])), items(3));
  expect([status, api.ledger.delivered.length, seen, await savedRuns(n8n)]).toEqual([200, 3, [], []]);
});

it('parks a run that was started in the editor, and finishes it', async () => {
  const api = await mock();
  await hold(n8n, undefined, ['held']);
  const saved = await n8n.createWorkflow(itemsWorkflow([httpRequest(`${api.url}/held`)]));
  const id = await n8n.startManually(saved, items(2));
  await untilStatus(n8n, id, 'waiting');
  await hold(n8n, 0, ['held']);
  expect(outputOf(await n8n.waitForExecution(id), 'Request')).toEqual([{ id: '1' }, { id: '2' }]);
});

it('does not repeat a call on a budget that is off when its node is parked for another', async () => {
  const api = await mock();
  const post = (path: string) => `await this.helpers.httpRequest({ method: 'POST', url: '${api.url}/${path}' });`;
  await hold(n8n, undefined, ['held']);
  const id = await n8n.start(await n8n.deploy(background([code(`${post('free')} ${post('held')} return [];`)])));
  await untilStatus(n8n, id, 'waiting');
  await hold(n8n, 0, ['held']);
  await untilStatus(n8n, id, 'success');
  expect(api.ledger.arrivals.map(({ url }) => url)).toEqual(['/free', '/held']);
});

it('hands a run to a person when it has crashed n8n twice, or may have acted outside HTTP', async () => {
  let isSlow = true;
  const [paced, slow] = [await mock(), await mock(() => (isSlow ? new Promise(() => {}) : {}))];
  const first = httpRequest(`${paced.url}/held`, {}, { name: 'Paced' });
  const reading = await n8n.deploy(background([first, httpRequest(`${slow.url}/read`, { method: 'GET' })]));
  const script = code(`if ($json.isLocal) await fetch('${slow.url}/unseen');
await this.helpers.httpRequest({ url: '${slow.url}/script' });
return $input.all();`);
  const acting = await n8n.deploy(background([first, script]));
  const count = (path: string) => slow.ledger.arrivals.filter(({ url }) => url.startsWith(path)).length;
  const letterOf = async ({ id }: { id: string }) => (await letters(n8n, 'list', '--workflow', id)).letters[0];

  await hold(n8n, 60_000, ['held']);
  await Promise.all([n8n.start(reading, items(1)), n8n.start(acting, items(1, 2))]);
  await waitFor('both to be saved', async () => (await savedRuns(n8n)).filter(({ state }) => state === 'running')[1]);
  await hold(n8n, 0, ['held']);
  for (const crashes of [1, 2]) {
    await waitFor('the slow calls', () => count('/read') === crashes && count('/script') > 0, { timeoutMs: 60_000 });
    if (crashes === 2) await waitFor("the script's letter", () => letterOf(acting), { intervalMs: 500 });
    // A read leaves before it is on record that its run has stopped waiting.
    await waitFor('the read to be on record', async () =>
      (await savedRuns(n8n)).some(
        ({ workflow_id, idle, restarts }) => workflow_id === reading.id && !idle && !restarts,
      ),
    );
    await n8n.kill();
    await n8n.restart();
  }

  const twice = await waitFor('the letter', () => letterOf(reading), { intervalMs: 500, timeoutMs: 60_000 });
  expect(twice).toMatchObject({ state: 'pending', reason: expect.stringContaining('crashed twice') });
  expect(await letterOf(acting)).toMatchObject({ state: 'uncertain', reason: expect.stringContaining('cannot see') });
  expect([count('/read'), count('/script')]).toEqual([2, 1]);
  isSlow = false;
  expect(await letters(n8n, 'replay', '--arrived', 'all')).toMatchObject({ total: 2, delivered: 2 });
  expect([count('/read'), count('/script'), paced.ledger.arrivals.length]).toEqual([3, 1, 2]);
});

it('names every record of a batch that was on its way at a crash, and sends none of them again', async () => {
  const first = httpRequest(`${(await mock()).url}/held`);
  const saved = await n8n.deploy(background([first, airtable.node(await n8n.createCredential(airtable.credential))]));
  await hold(n8n, 60_000, ['held']);
  const id = await n8n.start(saved, items(25));
  await waitFor('it to be saved', async () => (await savedRuns(n8n)).some(({ execution_id }) => execution_id === id));
  await hold(n8n, 0, ['held']);
  await waitFor('the second batch', () => airtable.records.length === 20);
  await n8n.kill();
  await n8n.restart();

  await untilStatus(n8n, id, 'error');
  const [letter] = (await letters(n8n, 'list', '--execution', id)).letters;
  expect([(await letters(n8n, 'show', letter.id)).uncertain.length, airtable.records.length]).toEqual([10, 20]);
  expect(await letters(n8n, 'replay', letter.id, '--arrived', 'all')).toMatchObject({ delivered: 1 });
  expect(airtable.records.map(({ fields }) => Number(fields.id))).toEqual(items(25).map((item) => item.id));
});

it('runs a sub-workflow once that a crash has caught before its first node', async () => {
  const [paced, api] = [await mock(), await mock()];
  const trigger = node('Start', 'executeWorkflowTrigger', 1.1, { inputSource: 'passthrough' });
  const child = await n8n.createWorkflow(workflow([[trigger, httpRequest(api.url)]]));
  if (n8nMajor > 1) await n8n.publish(child);
  const calling = node('Call', 'executeWorkflow', 1, { workflowId: child.id });
  const saved = await n8n.deploy(background([httpRequest(`${paced.url}/held`), calling]));
  await hold(n8n, 60_000, ['held']);
  const id = await n8n.start(saved, items(1));
  await waitFor('it to be saved', async () => (await savedRuns(n8n)).some(({ execution_id }) => execution_id === id));
  await hold(n8n, 0, ['held']);
  await n8n.main.exited;
  await n8n.restart();

  await untilStatus(n8n, id, 'success');
  expect([paced.ledger.arrivals.length, api.ledger.arrivals.length]).toEqual([1, 1]);
});
