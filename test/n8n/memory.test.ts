// An execution that has ended leaves nothing of itself in n8n's memory.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { airtableStandIn } from '../support/apps/airtable';
import { fillSheet, publishedSheetsStandIn, sheetsAppend, sheetsLookup } from '../support/apps/sheets';
import { type Apis, background, deployKind, itemsOf, JOB_KINDS, type JobKind, startApis } from '../support/job-kinds';
import { type N8n, type SavedWorkflow, startN8n } from '../support/n8n';
import { type StandInProxy, startProxy } from '../support/proxy';
import { hold } from '../support/store';
import { items } from '../support/workflows';
import { untilStatus } from './parking/restarts';

const RUNS = 20;
const [sheets, airtable] = [publishedSheetsStandIn(), airtableStandIn()];
let n8n: N8n;
let apis: Apis;
let proxy: StandInProxy;

beforeAll(async () => {
  fillSheet(sheets, 2);
  apis = await startApis({ limit: 30, windowMs: 500 });
  proxy = await startProxy(sheets, airtable, apis.hubspot, apis.openai);
  const env = { ...proxy.env, EXTERNAL_HOOK_FILES: join(__dirname, 'fixtures/count-node-runs.js') };
  n8n = await startN8n({ headway: { budgets: apis.budgets }, env });
});
afterAll(() => Promise.all([n8n?.stop(), apis.stop(), proxy.stop()]));

async function startAll(saved: SavedWorkflow): Promise<string[]> {
  const ids = [];
  for (const { id } of items(RUNS)) ids.push(await n8n.start(saved, itemsOf(`job${id}`, 2)));
  return ids;
}

it('keeps no kind of run, whether it has ended or was parked and stopped', async () => {
  const ofApp = async ({ credential }, nodeOf) =>
    n8n.deploy(background([nodeOf(await n8n.createCredential(credential))]));
  const workflows = await Promise.all([
    ...Object.keys(JOB_KINDS).map((kind) => deployKind(n8n, apis, kind as JobKind)),
    ofApp(sheets, sheetsAppend),
    ofApp(sheets, sheetsLookup),
    ofApp(airtable, airtable.node),
  ]);
  for (const id of (await Promise.all(workflows.map(startAll))).flat())
    expect((await n8n.waitForExecution(id)).status).toBe('success');
  await hold(n8n, undefined, ['api']);
  for (const id of await startAll(workflows[0] as SavedWorkflow)) {
    await untilStatus(n8n, id, 'waiting');
    await n8n.stopExecution(id);
  }
  // An open connection keeps the run that made it. A kind that is never freed would leave all its runs.
  await expect.poll(() => n8n.rest('GET', '/node-runs'), { timeout: 60_000, interval: 3_000 }).toBeLessThan(RUNS);
});
