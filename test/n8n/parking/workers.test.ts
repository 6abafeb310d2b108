import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { type Apis, startApis } from '../../support/job-kinds';
import { type QueueMode, startQueueMode } from '../../support/queue-mode';
import { describeWith } from '../../support/suites';
import { startMock } from '../../support/vendors/mock';
import { waitFor } from '../../support/wait';
import { httpRequest, items, itemsWorkflow, node } from '../../support/workflows';
import { describeRestarts, LIMIT } from './restarts';
import { BUDGETS, describeWaits, ENV } from './waits';

vi.setConfig({ maxConcurrency: 6 });

describeWith(['postgres', 'redis-server'], 'in queue mode with two workers', () => {
  let queue: QueueMode;
  let apis: Apis;
  beforeAll(async () => {
    apis = await startApis(LIMIT);
    // The queue then gives up on a dead worker's jobs within the test, and not a minute later.
    const stalls = {
      QUEUE_WORKER_LOCK_DURATION: '15000',
      QUEUE_WORKER_LOCK_RENEW_TIME: '3000',
      QUEUE_WORKER_STALLED_INTERVAL: '3000',
    };
    const env = { ...apis.env, ...ENV, ...stalls };
    queue = await startQueueMode({ headway: { budgets: { ...apis.budgets, ...BUDGETS } }, env });
  });
  afterAll(async () => {
    await Promise.all([queue?.stop(), apis.stop()]);
  });

  describeRestarts(() => ({
    n8n: queue.n8n,
    apis,
    stop: (signal) =>
      Promise.all(queue.workers.splice(0).map((worker) => (signal === 'SIGTERM' ? worker.stop() : worker.kill()))),
    start: async () => void (await Promise.all([queue.addWorker(), queue.addWorker()])),
  }));
  describeWaits(() => queue.n8n);

  it('leaves a paced run to its worker when the main process stops, and tells its caller', async ({
    onTestFinished,
  }) => {
    const { n8n } = queue;
    const api = await startMock();
    onTestFinished(api.stop);
    const built = itemsWorkflow([httpRequest(`${api.url}/script`), node('Respond', 'respondToWebhook', 1.1)]);
    Object.assign(built.nodes[0]?.parameters ?? {}, { responseMode: 'responseNode', responseData: undefined });
    const reply = n8n.call(await n8n.deploy(built), items(40));
    await waitFor('its third window', () => api.ledger.arrivals.length > 4);
    await n8n.main.stop();
    const { status, body } = await reply;
    await n8n.restart();
    const execution = await n8n.waitForExecution(body.executionId);
    expect([status, execution.status, api.ledger.lost(items(40)), api.ledger.duplicates]).toEqual([
      202,
      'success',
      0,
      0,
    ]);
  });
});
