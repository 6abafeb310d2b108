// Delay must not change results.
import { describe, expect, it } from 'vitest';
import { HeldLocks } from '../../src/limiter/order/locks';
import { execute } from '../support/simulation/execution';
import { fixedWindow, leakyBucket } from '../support/simulation/limiters';
import { SimulatedApi, World } from '../support/simulation/world';

const API = 'https://api.example.com';
const OK = { status: 200 };
const budget = (fields) => ({ budgets: { api: { match: 'api.example.com', ...fields } } });
const range = (count) => [...Array(count).keys()];

describe.each([1, 2])('in %i processes', (count) => {
  async function start(config) {
    const world = new World();
    const runtimes = [await world.start(config), ...(count > 1 ? [await world.start(config)] : [])];
    // By then each has counted the other.
    await world.clock.advance(3_100);
    const later = (ms, index, api, work, options?) =>
      world.clock.sleep(ms).then(() => execute(world, runtimes[index % count], api, work, options));
    return { world, runtimes, later };
  }

  it.each([
    ['one workflow', () => 'flow', () => ''],
    ['two workflows', (index) => `flow ${index % 2}`, () => ''],
    ['lookups that differ in a timestamp', () => 'flow', (index) => `&at=${index}`],
  ])('one lead that comes six times behind a spent budget is created once: %s', async (_, workflowOf, extra) => {
    const { world, runtimes, later } = await start(budget({ limits: '20/30s' }));
    let records = 0;
    const api = new SimulatedApi(
      ({ method, url }) => {
        if (method === 'POST' && url.pathname === '/leads') records++;
        return { status: 200, body: { found: records } };
      },
      { replyMs: 300 },
    );
    await world.job(runtimes[0], api, 20, { url: `${API}/other` });
    const upsert = (index) => async (send) => {
      const { body } = await send({ method: 'GET', url: `${API}/leads?email=a${extra(index)}` });
      if (!body.found) await send({ url: `${API}/leads` });
    };
    await world.clock.run(
      Promise.all(
        range(6).map((index) => later(index * 2_000, index, api, upsert(index), { workflowId: workflowOf(index) })),
      ),
    );
    expect(records).toBe(1);
    expect(world.clock.elapsed()).toBeLessThan(38_000);
  });

  it('writes to one record that a pause has lined up arrive in order', async () => {
    const { world, runtimes, later } = await start(budget({ limits: '10/20s' }));
    const api = new SimulatedApi(() => OK, { arriveMs: () => world.random() * 200 });
    await world.job(runtimes[0], api, 10, { url: `${API}/other` });
    const put = (version) => (send) => send({ method: 'PUT', url: `${API}/docs/1`, body: { version } });
    await world.clock.run(Promise.all(range(8).map((index) => later(index * 1_000, index, api, put(index)))));
    expect(api.arrivals.slice(10).map(({ call }) => JSON.parse(call.body).version)).toEqual(range(8));
  });

  it('writes to one record from runs of their own end at the last, however many of their tries are refused', async () => {
    for (let refusals = 1; refusals <= 4; refusals++) {
      const { world, later } = await start({});
      const refusal = { status: 429, headers: { 'retry-after': '2' }, afterMs: 600 };
      const api = new SimulatedApi(() => (api.arrivals.length < refusals ? refusal : OK));
      // Another process knows nothing of a write that is on its way.
      const gapMs = count === 1 ? 200 : 1_000;
      const put = (version) => (send) => send({ method: 'PUT', url: `${API}/docs/1`, body: { version } });
      await world.clock.run(
        Promise.all(range(4).map((index) => later(index * gapMs, index, api, put(index)))),
        100_000,
      );
      expect(api.arrivals.slice(refusals).map(({ call }) => JSON.parse(call.body).version)).toEqual(range(4));
    }
  });

  describe('runs that a spent budget has lined up at an earlier node', () => {
    const CRM = 'https://crm.example.com';

    async function lineUp(answer, work) {
      const { world, runtimes, later } = await start(budget({ limits: '20/30s' }));
      const api = new SimulatedApi(answer, { arriveMs: () => world.random() * 200, replyMs: 100 });
      for (const runtime of runtimes) await world.job(runtime, api, 200, { url: `${CRM}/known` });
      await world.job(runtimes[0], api, 20);
      api.arrivals.length = 0;
      const run = (index) => async (send) => {
        await send({ node: 'Log' });
        await work(send, index);
      };
      await world.clock.run(
        Promise.all(range(6).map((index) => later(index * 2_000, index, api, run(index)))),
        100_000,
      );
      return api.arrivals.map(({ call }) => call).filter(({ url }) => url.origin === CRM);
    }

    it('create one lead once', async () => {
      let records = 0;
      const answer = ({ url }) => ({ status: 200, body: { found: url.pathname === '/create' ? ++records : records } });
      await lineUp(answer, async (send) => {
        const { body } = await send({ node: 'Look up', method: 'GET', url: `${CRM}/leads?email=a` });
        if (!body.found) await send({ node: 'Create', url: `${CRM}/create` });
      });
      expect(records).toBe(1);
    });

    it('write to one record in order', async () => {
      const put = (send, version) => send({ node: 'Save', method: 'PUT', url: `${CRM}/docs/1`, body: { version } });
      expect((await lineUp(() => OK, put)).map(({ body }) => JSON.parse(body).version)).toEqual(range(6));
    });
  });

  it('a lock has one exclusive holder, or any number of sharers', async () => {
    const { world, runtimes } = await start({});
    const inside = [];
    const seen = new Set();
    const hold = async (index) => {
      const [held, exclusive] = [new HeldLocks(), index % 4 === 0];
      await world.clock.sleep(index * 10);
      await held.acquire(
        runtimes[index % count].limiter,
        [{ name: 'sheet', exclusive }],
        { entrance: 'hook' },
        undefined,
      );
      inside.push(exclusive);
      seen.add(inside.includes(true) ? `exclusive among ${inside.length}` : inside.length > 1 && 'shared');
      await world.clock.sleep(300);
      inside.splice(inside.indexOf(exclusive), 1);
      held.release();
    };
    await world.clock.run(Promise.all(range(20).map(hold)));
    expect([...seen].filter(Boolean).sort()).toEqual(['exclusive among 1', 'shared']);
  });

  it.each([
    ['50/5s', 1_500, 2_000],
    ['60/min', 1_200, 20_000],
    ['20/10s', 300, 3_000],
  ])(
    'beside a sync at %s, a webhook gets its permit within 1 s, for under 10%% of the speed',
    async (limits, calls, everyMs) => {
      const run = async (webhooks) => {
        const { world, later } = await start(budget({ limits }));
        const api = new SimulatedApi(() => OK);
        const startedAt = world.clock.elapsed();
        const sync = (send) =>
          Promise.all(range(calls).map((id) => send({ body: { id } }))).then(() => world.clock.elapsed() - startedAt);
        const webhook = async (send) => {
          const askedAt = world.clock.elapsed();
          await send({});
          return world.clock.elapsed() - askedAt;
        };
        const syncing = later(0, 0, api, sync, { besideUrgent: webhooks > 0, workflowId: 'sync' });
        const waits = range(webhooks).map((index) =>
          later(700 + index * everyMs, 1, api, webhook, { priority: 'high' }),
        );
        return world.clock.run(Promise.all([syncing, ...waits]));
      };
      const [[aloneMs], [besideMs, ...waits]] = [await run(0), await run(15)];
      expect(Math.max(...waits)).toBeLessThan(1_000);
      expect(calls / besideMs).toBeGreaterThan((0.9 * calls) / (aloneMs * (1 + 15 / calls)));
    },
  );
});

describe('PUT v1, v2 and v3 to one address', () => {
  async function put(refusalMs) {
    const world = new World();
    const runtime = await world.start();
    let [stored, refused] = [undefined, false];
    const api = new SimulatedApi(({ method, body }) => {
      if (method !== 'PUT') return OK;
      if (body === 'v1' && !refused) {
        refused = true;
        return { status: 429, headers: { 'retry-after': '2' }, afterMs: refusalMs };
      }
      stored = body;
      return OK;
    });
    await world.job(runtime, api, 1_000);
    const sent = ['v1', 'v2', 'v3'].map((body) =>
      world.send(runtime, api, { method: 'PUT', url: `${API}/docs/1`, body }),
    );
    return [(await world.clock.run(Promise.all(sent))).map(({ status }) => status), stored];
  }

  it('ends at v3 when v1 is refused once', async () => {
    expect(await put(20)).toEqual([[200, 200, 200], 'v3']);
  });

  it('ends at v3 and hands the refusal back, as without Headway, when that comes after the others have gone', async () => {
    expect(await put(3_000)).toEqual([[429, 200, 200], 'v3']);
  });

  it('costs a second at most when nothing is refused', async () => {
    const world = new World();
    const api = new SimulatedApi(() => OK, { replyMs: 500 });
    const { tookMs } = await world.job(await world.start(budget({})), api, 20, { method: 'PUT' });
    expect(tookMs).toBeLessThan(2_000);
  });
});

it.each([
  ['one by one', 1, 400, false],
  ['in threes', 3, 700, false],
  ['in fifties by Batching', 50, 1_000, true],
])('first contact does not bunch calls that their caller spaces %s', async (_, size, gapMs, spaced) => {
  const world = new World();
  const runtime = await world.start();
  const limiter = leakyBucket(size === 50 ? 50 : 5, 1_000, size);
  const api = new SimulatedApi((_call, now) => ({ status: limiter(now) ? 200 : 503 }), { replyMs: 3_000 });
  const batches = (send) =>
    Promise.all(
      range(12 * size).map((id) => world.clock.sleep(Math.floor(id / size) * gapMs).then(() => send({ body: { id } }))),
    );
  await world.clock.run(execute(world, runtime, api, batches, { spaced }));
  expect(api.delivered).toHaveLength(12 * size);
});

it('a steady stream of slow runs makes up for a pause', async () => {
  const world = new World();
  const runtime = await world.start();
  const api = new SimulatedApi(
    (_, now) => (now < 30_000 ? { status: 429, headers: { 'retry-after': '30' }, afterMs: 1 } : OK),
    { replyMs: 2_000 },
  );
  const check = async (index) => {
    await world.clock.sleep(index * 1_000);
    await execute(world, runtime, api, (send) => send({ method: 'GET' }));
    return world.clock.elapsed() - index * 1_000;
  };
  expect((await world.clock.run(Promise.all(range(240).map(check)))).at(-1)).toBe(2_000);
});

it("a run does not stay behind one that waits for another tenant's limit", async () => {
  const world = new World();
  const runtime = await world.start();
  const api = new SimulatedApi(({ url }, now) =>
    url.pathname === '/spent' && now < 50_000 ? { status: 429, headers: { 'retry-after': '50' } } : OK,
  );
  const run = async (tenant, index) => {
    await world.clock.sleep(index * 2_000);
    await execute(world, runtime, api, async (send) => {
      await send({ node: 'Log', url: `${API}/${tenant}`, body: { index } });
      await send({ node: 'Look up', method: 'GET', url: `https://crm.example.com/leads?id=${index}` });
    });
    return world.clock.elapsed() - index * 2_000;
  };
  const tenants = ['spent', 'healthy', 'spent', 'healthy', 'spent', 'healthy'];
  const times = await world.clock.run(Promise.all(tenants.map(run)));
  expect(times.map((ms) => (ms < 2_000 ? 'healthy' : 'spent'))).toEqual(tenants);
});

describe('a run that a later one has passed while its call was refused', () => {
  async function play(write) {
    const world = new World();
    const runtime = await world.start();
    const records = {};
    const api = new SimulatedApi(({ method, url, body }, now) => {
      if (url.pathname === '/first' && now < 20_000) return { status: 429, headers: { 'retry-after': '20' } };
      if (method === 'PUT') records[url.pathname] = JSON.parse(body).value;
      return { status: 200, body: { value: records[url.pathname] } };
    });
    const run = async (name, index) => {
      await world.clock.sleep(index * 3_000);
      return execute(world, runtime, api, async (send) => {
        await send({ node: 'Enrich', url: `${API}/${name}` });
        return (await write(send, name)).status;
      });
    };
    return [await world.clock.run(Promise.all(['first', 'second'].map(run))), records];
  }
  const put = (send, path, value, node = 'Save') =>
    send({ node, method: 'PUT', url: `https://crm.example.com${path}`, body: { value } });

  it('fails at the write that would undo the later one', async () => {
    expect(await play((send, name) => put(send, '/lead', name))).toEqual([[429, 200], { '/lead': 'second' }]);
  });

  it('writes to a record of its own', async () => {
    expect(await play((send, name) => put(send, `/${name}-lead`, name))).toEqual([
      [200, 200],
      { '/first-lead': 'first', '/second-lead': 'second' },
    ]);
  });

  it('writes to the same record from another node', async () => {
    expect((await play((send, name) => put(send, '/lead', name, name)))[0]).toEqual([200, 200]);
  });

  it('writes what it has worked out from a fresh read of the record', async () => {
    const count = async (send) => {
      const { body } = await send({ node: 'Read', method: 'GET', url: 'https://crm.example.com/lead' });
      return put(send, '/lead', (body.value ?? 0) + 1);
    };
    expect(await play(count)).toEqual([[200, 200], { '/lead': 2 }]);
  });
});

it('a caller that asks to see refusals is paced, and no pause holds it', async () => {
  const world = new World();
  const runtime = await world.start(budget({ limits: '2/s' }));
  const limiter = fixedWindow(1, 600_000);
  const api = new SimulatedApi((_, now) => (limiter(now) ? OK : { status: 429, headers: { 'retry-after': '600' } }));
  const { statuses, tookMs } = await world.job(runtime, api, 6, { seesRefusals: true });
  expect([statuses, api.arrivals.length, Math.floor(tookMs / 1_000)]).toEqual([[200, 429, 429, 429, 429, 429], 6, 2]);
});

it.each([
  ['off', 0],
  ['observe', 5],
])('a budget in mode %s holds and resends nothing', async (mode, counted) => {
  const world = new World();
  const runtime = await world.start(budget({ limits: '1/min', mode }));
  let answered = 0;
  runtime.observers.push({ answered: () => void answered++ });
  const api = new SimulatedApi(() => ({ status: 429 }));
  expect([(await world.job(runtime, api, 5)).tookMs, api.arrivals.length, answered]).toEqual([20, 5, counted]);
});

it.each(['{"spent":', '{"holders":null}', '[]', 'null'])(
  'a budget whose stored state is %s starts afresh',
  async (value) => {
    const world = new World();
    const runtime = await world.start(budget({ limits: '5/s' }));
    const { key } = runtime.budgets.named('api').meter;
    await world.store.swap([{ key, value, version: 1, expected: undefined, expiresAt: Infinity }]);
    const { statuses, tookMs } = await world.job(runtime, new SimulatedApi(() => OK), 10);
    expect([new Set(statuses), Math.floor(tookMs / 1_000)]).toEqual([new Set([200]), 1]);
  },
);

it('a budget that always throws lets its calls go, and holds up no other', async () => {
  const world = new World();
  const runtime = await world.start({
    budgets: { ...budget({ limits: '5/s' }).budgets, other: { match: 'other.example.com', limits: '5/s' } },
  });
  const { rule } = runtime.budgets.named('api').meter;
  Object.defineProperty(rule, 'preset', { get: () => runtime.limiter.waiting > 0 && expect.unreachable('broken') });
  const api = new SimulatedApi(() => OK);
  await world.job(runtime, api, 10);
  const { tookMs } = await world.job(runtime, api, 10, { url: 'https://other.example.com' });
  expect([api.delivered.length, Math.floor(tookMs / 1_000)]).toEqual([20, 1]);
  expect(world.logs).toEqual([expect.stringMatching(/start afresh/), expect.stringMatching(/not paced/)]);
});
