// Mixed jobs through random stops and crashes, counted at the vendor.
//   npm run bench -- chaos [--jobs 200] [--faults 30] [--seed 1] [--queue]
// --queue runs n8n in queue mode with two workers, and the faults meet the workers and the main process.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { type Apis, deployKind, itemsOf, JOB_KINDS, type JobKind, pairsOf, startApis } from '../test/support/job-kinds';
import { type N8n, n8nVersion, outputOf, type SavedWorkflow, startN8n } from '../test/support/n8n';
import { startQueueMode } from '../test/support/queue-mode';
import { printTable } from '../test/support/report';
import { seededRandom } from '../test/support/simulation/limiters';
import { savedRuns } from '../test/support/store';
import { waitFor } from '../test/support/wait';
import { wholeNumber } from './options';
import { answerLetter, letters, untilSaved } from './runs';
import { verdict } from './targets';

interface Job {
  name: string;
  kind: JobKind;
  count: number;
  workflow: SavedWorkflow;
  id: string;
}

const LIMIT = { limit: 10, windowMs: 1_000, latencyMs: 20 };
const ITEM_ID = /job\d+-\d+/;
const DOCKER_STOP_MS = 10_000;
// A model's answer that was on its way at a crash is asked for again, so that kind is left out.
const KINDS = (Object.keys(JOB_KINDS) as JobKind[]).filter((kind) => kind !== 'an AI chain');

export async function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({
    args,
    options: {
      jobs: { type: 'string', default: '200' },
      faults: { type: 'string', default: '30' },
      seed: { type: 'string', default: '1' },
      queue: { type: 'boolean' },
    },
  });
  const [total, faults] = [wholeNumber('jobs', values.jobs, 1), wholeNumber('faults', values.faults, 1)];
  const random = seededRandom(wholeNumber('seed', values.seed, 0));
  const below = (bound: number) => Math.floor(random() * bound);
  const apis = await startApis(LIMIT);
  const env = { ...apis.env, N8N_RUNNERS_ENABLED: 'true', N8N_GRACEFUL_SHUTDOWN_TIMEOUT: '30' };
  const options = { headway: { budgets: apis.budgets }, env };
  const queue = values.queue ? await startQueueMode(options) : undefined;
  const n8n = queue?.n8n ?? (await startN8n(options));
  console.log(
    `n8n ${n8nVersion}${queue ? ' in queue mode' : ''}, ${total} jobs, ${faults} faults, seed ${values.seed}`,
  );
  const workflows = new Map<JobKind, SavedWorkflow>();
  for (const kind of KINDS) workflows.set(kind, await deployKind(n8n, apis, kind));

  const jobs: Job[] = [];
  const crashes: number[] = [];
  let slowestStopMs = 0;
  for (let fault = 1; fault <= faults; fault++) {
    const first = jobs.length;
    while (jobs.length < Math.ceil((total * fault) / faults)) {
      const kind = KINDS[below(KINDS.length)] as JobKind;
      const job = {
        name: `job${jobs.length}`,
        kind,
        count: 8 + below(16),
        workflow: workflows.get(kind) as SavedWorkflow,
      };
      jobs.push({ ...job, id: await n8n.start(job.workflow, itemsOf(job.name, job.count)) });
    }
    await untilSaved(
      n8n,
      jobs.slice(first).map(({ id }) => id),
    );
    await sleep(below(4_000));
    const [isCrash, place] = [random() < 0.5, queue ? below(3) : 2];
    const [worker] = queue?.workers.splice(place, place < 2 ? 1 : 0) ?? [];
    const victim = worker ?? n8n.main;
    const at = Date.now();
    await (isCrash ? victim.kill() : victim.stop());
    if (isCrash) crashes.push(at);
    else slowestStopMs = Math.max(slowestStopMs, Date.now() - at);
    if (Date.now() - at >= DOCKER_STOP_MS)
      console.log(`The stop took ${Date.now() - at} ms:\n${victim.log.slice(-3_000)}`);
    await (worker ? queue?.addWorker() : n8n.restart());
    console.log(`${fault}: ${isCrash ? 'kill -9' : 'SIGTERM'} of ${worker ? 'a worker' : 'the main process'}`);
  }

  await waitFor(
    'every job to end',
    async () => (await savedRuns(n8n)).every(({ state }) => !LIVE.includes(state)) && (await allEnded(n8n, jobs)),
    { timeoutMs: 1_200_000, intervalMs: 2_000 },
  );
  const tally = await settle(n8n, apis, jobs, crashes);
  printTable([{ ...tally, crashes: crashes.length, 'slowest stop, s': (slowestStopMs / 1_000).toFixed(1) }]);
  await Promise.all([queue ? queue.stop() : n8n.stop(), apis.stop()]);
  return [
    verdict('nothing is doubled', tally.doubled === 0),
    verdict('every job finishes unaided, or names its uncertain writes', tally.unaided + tally.uncertain === total),
    verdict('each uncertain write that arrived was on its way at a crash', tally.namedInVain === 0),
    verdict('once a person has answered, nothing is lost', tally.lost === 0),
    verdict("a stop takes less than Docker's 10 s", slowestStopMs < DOCKER_STOP_MS),
  ].every(Boolean);
}

const LIVE = ['running', 'parked', 'waking'];

async function allEnded(n8n: N8n, jobs: Job[]): Promise<boolean> {
  for (const { id } of jobs) if (!(await n8n.hasEnded(id))) return false;
  return true;
}

/** Judges each job, and answers its letter as a person who has looked at the vendor would. */
async function settle(n8n: N8n, apis: Apis, jobs: Job[], crashes: number[]) {
  const tally = { unaided: 0, uncertain: 0, otherwise: 0, 'uncertain writes': 0, namedInVain: 0, doubled: 0, lost: 0 };
  const arrivals = [apis.api, apis.hubspot].flatMap(({ ledger }) => ledger.arrivals);
  for (const { name, kind, count, id } of jobs) {
    const execution = await n8n.waitForExecution(id);
    const isRight = JSON.stringify(outputOf(execution, 'After')) === JSON.stringify(pairsOf(name, count));
    const [letter] = isRight ? [] : (await letters(n8n, 'list', '--execution', id)).letters;
    const times = letter?.state === 'uncertain' ? await answerLetter(n8n, letter.id, ITEM_ID, arrivals) : [];
    if (isRight) tally.unaided += 1;
    else if (times.length === 0) {
      tally.otherwise += 1;
      console.log(
        `${name}, ${kind}, execution ${id}: ${execution.status}. ${letter?.reason ?? execution.data.resultData.error?.message}`,
      );
      if (letter) await letters(n8n, 'replay', letter.id);
      if (letter && (await letters(n8n, 'show', letter.id)).state === 'uncertain')
        await answerLetter(n8n, letter.id, ITEM_ID, arrivals);
    } else {
      tally.uncertain += 1;
      tally['uncertain writes'] += times.length;
      tally.namedInVain += times.filter((at) => at && !crashes.some((crash) => Math.abs(at - crash) < 1_000)).length;
    }
    const sent = apis.deliveries(name);
    if (kind !== 'pagination' && (sent.length !== count || new Set(sent).size !== count))
      console.log(`${name}, ${kind}, execution ${id}, ${letter?.reason ?? 'unaided'}: ${count} items, sent ${sent}`);
    // A read that was on its way at a crash is made again.
    if (kind !== 'pagination') tally.doubled += sent.length - new Set(sent).size;
    tally.lost += count - new Set(sent).size;
  }
  return tally;
}
