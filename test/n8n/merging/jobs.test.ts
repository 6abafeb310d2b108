import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { resumeBudget } from '../../../src/limiter/holds';
import { readStatistics } from '../../../src/statistics/read';
import { auditing } from '../../audit/fixtures';
import { airtableStandIn } from '../../support/apps/airtable';
import { HUBSPOT_CONTACTS, hubspotStandIn } from '../../support/apps/hubspot';
import { SALESFORCE_HOST, salesforceStandIn } from '../../support/apps/salesforce';
import {
  fillSheet,
  publishedSheetsStandIn,
  SHEETS_CELL_URL,
  sheetsAppend,
  sheetsAppendOrUpdate,
  sheetsLookup,
  sheetsNode,
} from '../../support/apps/sheets';
import type { StandIn } from '../../support/apps/stand-in';
import { Switchboard } from '../../support/apps/switchboard';
import { removeFolder, tempFolder } from '../../support/folders';
import { appCall, contactUpdate, updateLoop } from '../../support/merge-jobs';
import { type N8n, n8nMajor, outputOf, startN8n } from '../../support/n8n';
import { type StandInProxy, startProxy } from '../../support/proxy';
import { hold, withStore } from '../../support/store';
import { startMock } from '../../support/vendors/mock';
import { code, httpRequest, items, itemsWorkflow, node, type Path, type Workflow } from '../../support/workflows';

const switchboard = new Switchboard([
  'sheets.googleapis.com',
  'oauth2.googleapis.com',
  'api.airtable.com',
  'api.hubapi.com',
  SALESFORCE_HOST,
]);
const unmerged = airtableStandIn();
let n8n: N8n;
let proxy: StandInProxy;

beforeAll(async () => {
  proxy = await startProxy(switchboard);
  const headway = {
    budgets: { single: { match: `api.airtable.com/v0/${unmerged.table.split('/')[4]}`, merge: false } },
  };
  n8n = await startN8n({ headway, env: proxy.env });
});
afterAll(() => {
  return Promise.all([n8n?.stop(), proxy.stop()]);
});

function account(standIn: StandIn) {
  switchboard.connect(standIn);
  return n8n.createCredential(standIn.credential);
}
const deploy = (built: Path | Workflow) => n8n.deploy(Array.isArray(built) ? itemsWorkflow(built) : built);
const callsOf = ({ ledger }: StandIn) => ledger.arrivals.length;

describe.concurrent('Google Sheets', () => {
  async function sheet(rows: number) {
    const sheets = publishedSheetsStandIn();
    fillSheet(sheets, rows);
    return { sheets, credentials: await account(sheets) };
  }

  it('is read once for 400 lookups, which the statistics count as saved', async () => {
    const { sheets, credentials } = await sheet(400);
    const saved = await deploy([sheetsLookup(credentials)]);
    const { body } = await n8n.call(saved, items(400));
    expect(body).toEqual(items(400).map(({ id }) => ({ id, state: 'new', row_number: id + 1 })));
    expect(callsOf(sheets)).toBe(2);
    const counted = () =>
      withStore(n8n, async ({ database }) =>
        readStatistics(await database(), { days: 2, workflow: saved.id }, Date.now()),
      );
    await expect.poll(async () => (await counted()).total, { timeout: 10_000 }).toMatchObject({ calls: 2, saved: 399 });
  });

  it('keeps each of a stream of leads once, in fewer calls than the minute allows', async () => {
    const { sheets, credentials } = await sheet(0);
    const saved = await deploy([sheetsAppend(credentials)]);
    const replies = await Promise.all(
      items(80).map((lead, index) => sleep(index * 100).then(() => n8n.call(saved, [lead]))),
    );
    expect(replies.map(({ body }) => body)).toEqual(items(80).map((lead) => [lead]));
    expect(
      sheets.rows
        .slice(1)
        .map(([id]) => id as number)
        .sort((a, b) => a - b),
    ).toEqual(items(80).map(({ id }) => id));
    expect([callsOf(sheets) < 80, sheets.ledger.refusals]).toEqual([true, 0]);
  });

  it('shows a lookup the row of a run that is still waiting to be merged', async () => {
    const { credentials } = await sheet(0);
    const [writer, reader] = [
      await deploy([sheetsAppendOrUpdate(credentials)]),
      await deploy([sheetsLookup(credentials)]),
    ];
    for (const lead of items(12)) await n8n.call(writer, [lead]);
    await n8n.start(writer, items(1, 13));
    await sleep(300);
    expect((await n8n.call(reader, items(1, 13))).body).toMatchObject([{ id: 13 }]);
  });

  it('updates the right rows in a loop while a person inserts others, with two calls a round', async ({
    onTestFinished,
  }) => {
    const { sheets, credentials } = await sheet(6);
    const person = await startMock((_, index) => {
      sheets.rows.splice(1, 0, [`by hand ${index}`, 'untouched']);
      return {};
    });
    onTestFinished(person.stop);
    await n8n.call(await deploy(updateLoop(credentials, httpRequest(person.url))), items(6));
    expect(sheets.rows.slice(1).map(([, state]) => state)).toEqual([
      ...Array(6).fill('untouched'),
      ...Array(6).fill('done'),
    ]);
    expect(callsOf(sheets)).toBe(1 + 2 * 6);
  });

  it('finds a sheet that was added, or renamed, just after the last look at the spreadsheet', async () => {
    const { sheets, credentials } = await sheet(1);
    const byName = { __rl: true, mode: 'name', value: '={{ $json.sheet }}' };
    const byId = { __rl: true, mode: 'id', value: '0' };
    const named = await deploy([sheetsNode(credentials, { operation: 'read', sheetName: byName })]);
    const numbered = await deploy([
      { ...sheetsAppend(credentials), parameters: { ...sheetsAppend(credentials).parameters, sheetName: byId } },
    ]);
    await n8n.call(named, [{ sheet: 'Sheet1' }]);
    sheets.spreadsheet('test-spreadsheet').addSheet('Later', [['id'], [7]]);
    expect((await n8n.call(named, [{ sheet: 'Later' }])).body).toEqual([{ id: 7, row_number: 2 }]);
    Object.assign(sheets.sheet, { title: 'Renamed' });
    expect((await n8n.call(numbered, items(1, 2))).status).toBe(200);
    expect(sheets.rows.map(([id]) => id)).toEqual(['id', 1, 2]);
  });

  it('joins plain reads, and gives each its own range', async () => {
    const { sheets, credentials } = await sheet(200);
    const { body } = await n8n.call(await deploy([appCall(credentials, 'GET', SHEETS_CELL_URL)]), items(200, 2));
    expect(body).toEqual(
      items(200).map(({ id }) => expect.objectContaining({ range: `Sheet1!A${id + 1}`, values: [[`${id}`]] })),
    );
    expect(callsOf(sheets)).toBeLessThan(10);
  });
});

describe('an upsert that finds the budget free', () => {
  const READS = 'google-sheets: reads';

  it.each([
    ['the sheet', true],
    ["the spreadsheet's metadata", false],
  ])('stays behind an earlier one of the same row, which was parked while it waited for %s', async (_, isKnown) => {
    const sheets = publishedSheetsStandIn();
    fillSheet(sheets, 0);
    const credentials = await account(sheets);
    // A run might end at this node, so new ones are not held back before they start.
    const distinct = node('Distinct', 'removeDuplicates', 2, { options: {} });
    const saved = await deploy([distinct, sheetsAppendOrUpdate(credentials)]);
    if (isKnown) await n8n.call(await deploy([sheetsLookup(credentials)]), items(1));
    await hold(n8n, undefined, [READS]);
    const { body: parked } = await n8n.call(saved, [{ id: 1, state: 'added' }]);
    await sleep(1_000);
    await withStore(n8n, (runtime) => resumeBudget(runtime, READS));
    await n8n.call(saved, [{ id: 1, state: 'changed' }]);
    await n8n.waitForExecution(parked.executionId);
    expect(sheets.rows.slice(1)).toEqual([[1, 'changed']]);
  });
});

describe.concurrent('Airtable', () => {
  const scores = (count: number, bad: number) =>
    items(count).map(({ id }) => ({ id, score: id === bad ? 'high' : id }));
  const idsOf = ({ records }: { records: { fields: any }[] }) => records.map(({ fields }) => fields.id);

  it('creates ten records a call, and gives an invalid one its own error in its own place', async () => {
    const base = airtableStandIn();
    const saved = await deploy([{ ...base.node(await account(base)), onError: 'continueRegularOutput' }]);
    const { body } = await n8n.call(saved, scores(100, 37));
    expect(body.map(({ fields, error }: any) => fields?.id ?? error.description)).toEqual(
      items(100).map(({ id }) => (id === 37 ? expect.stringContaining('"score"') : id)),
    );
    expect(idsOf(base)).toEqual(items(100).flatMap(({ id }) => (id === 37 ? [] : id)));
    expect(callsOf(base)).toBe(10 + 10);
  });

  it('sends each record by itself under merge: false', async () => {
    await n8n.call(await deploy([unmerged.node(await account(unmerged))]), items(12));
    expect([idsOf(unmerged), callsOf(unmerged)]).toEqual([items(12).map(({ id }) => id), 12]);
  });

  it('writes nothing beyond the item that stops its node', async () => {
    const base = airtableStandIn();
    const { status } = await n8n.run(await deploy([base.node(await account(base))]), scores(100, 14));
    expect([status, idsOf(base)]).toEqual(['error', items(13).map(({ id }) => id)]);
  });

  it('sends nothing again after a 500 for a batch', async () => {
    const base = airtableStandIn();
    let calls = 0;
    const failing = {
      'api.airtable.com': (request: any, response: any) =>
        ++calls === 2 ? response.writeHead(500).end() : base.sites['api.airtable.com']?.(request, response),
    };
    const credentials = await account({ ...base, sites: failing });
    const execution = await n8n.run(
      await deploy([{ ...base.node(credentials), onError: 'continueRegularOutput' }]),
      items(30),
    );
    const failed = outputOf(execution, 'Airtable').flatMap(({ error }, index) => (error ? index + 1 : []));
    expect([calls, failed, base.records.length]).toEqual([3, items(10, 11).map(({ id }) => id), 20]);
  });

  it('joins the records of different runs, but only under one credential', async () => {
    const base = airtableStandIn();
    const other = { ...base, credential: { ...base.credential, data: { accessToken: `${base.key}-other` } } };
    const workflows = [await deploy([base.node(await account(base))]), await deploy([base.node(await account(other))])];
    await Promise.all(items(60).map((item) => n8n.call(workflows[item.id % 2] as Workflow, [item])));
    expect([base.ledger.lost(items(60)), base.ledger.duplicates, callsOf(base) < 60]).toEqual([0, 0, true]);
    for (const { headers, ids } of base.ledger.accepted)
      expect([...new Set(ids.map((id) => Number(id) % 2))]).toEqual([
        headers.authorization?.endsWith('-other') ? 1 : 0,
      ]);
  });
});

it.concurrent('updates 500 HubSpot contacts in a twentieth of the calls, and gives each its own reply', async () => {
  const hubspot = hubspotStandIn({ limit: 100, windowMs: 10_000 });
  hubspot.contacts.push(...items(500).map(({ id }) => ({ id: `${id}`, properties: {} })));
  const { body } = await n8n.call(await deploy([contactUpdate(await account(hubspot))]), items(500));
  expect(body).toEqual(items(500).map(({ id }) => ({ id: `${id}`, properties: { score: `${id}` }, archived: false })));
  expect([hubspot.ledger.duplicates, callsOf(hubspot) <= 25]).toEqual([0, true]);
});

it.concurrent('leaves Salesforce calls single unless its budget says otherwise', async () => {
  const org = salesforceStandIn();
  await n8n.call(
    await deploy([org.node(await account(org))]),
    items(20).map(({ id }) => ({ serial: id })),
  );
  expect([org.leads.length, callsOf(org)]).toEqual([20, 20]);
});

describe.concurrent('the audit forecasts the calls that are left of', () => {
  const folder = tempFolder('audit');
  afterAll(() => removeFolder(folder));
  const filledSheet = () => {
    const sheets = publishedSheetsStandIn();
    fillSheet(sheets, 25);
    return sheets;
  };
  const list = code('return Array.from({ length: 25 }, (_, id) => ({ json: { id: id + 1 } }));');

  it.each<[string, () => StandIn, (credentials: any, standIn: any) => Path]>([
    ['lookups', filledSheet, (credentials) => [sheetsLookup(credentials)]],
    ['a lookup and an append', filledSheet, (credentials) => [sheetsLookup(credentials), sheetsAppend(credentials)]],
    ['Airtable creates', airtableStandIn, (credentials, base) => [base.node(credentials)]],
    [
      'HubSpot creates',
      hubspotStandIn,
      (credentials) => [appCall(credentials, 'POST', HUBSPOT_CONTACTS, '{ properties: { score: $json.id } }')],
    ],
  ])('%s', async (_, start, pathOf) => {
    const standIn = start();
    const workflow = itemsWorkflow([list, ...pathOf(await account(standIn), standIn)]);
    expect((await n8n.run(await deploy(workflow), items(1))).status).toBe('success');
    const { calls, savedCalls } = (await auditing(folder).audit([workflow], { n8nVersion: n8nMajor })).forecast;
    expect(savedCalls).toBeGreaterThan(0);
    expect(calls - savedCalls).toBe(callsOf(standIn));
  });
});
