// What the benchmarks that crash n8n have in common.

import type { N8n } from '../test/support/n8n';
import { savedRuns } from '../test/support/store';
import type { Arrival } from '../test/support/vendors/ledger';
import { waitFor } from '../test/support/wait';

/** A crash before a run has ever waited loses it, as it does without Headway. */
export function untilSaved(n8n: N8n, executionIds: string[]) {
  // n8n deletes an execution that it is not to keep.
  const hasEnded = (id: string) =>
    n8n.hasEnded(id).catch((error: Error) => /with 404/.test(error.message) || Promise.reject(error));
  const isSafe = async () => {
    const saved = new Set((await savedRuns(n8n)).map(({ execution_id }) => execution_id));
    for (const id of executionIds) if (!saved.has(id) && !(await hasEnded(id))) return false;
    return true;
  };
  return waitFor('the new jobs to wait or end', isSafe, { timeoutMs: 300_000, intervalMs: 200 });
}

export async function letters(n8n: N8n, ...args: string[]) {
  return JSON.parse((await n8n.headway('letters', ...args, '--json')).stdout);
}

/**
 * Answers an uncertain letter as a person who has looked at the vendor would. `itemId` finds the item in a write.
 * Resolves with when each of its writes arrived, if it did.
 */
export async function answerLetter(n8n: N8n, id: string, itemId: RegExp, arrivals: Arrival[]) {
  const { uncertain } = await letters(n8n, 'show', id);
  const times: (number | undefined)[] = uncertain.map(({ request }: { request: object }) => {
    const item = itemId.exec(JSON.stringify(request))?.[0];
    if (!item) throw new Error(`Letter ${id} does not tell which item this is: ${JSON.stringify(request)}`);
    return arrivals.find(({ ids }) => ids.includes(item))?.at;
  });
  const arrived = times.flatMap((at, index) => (at ? index + 1 : []));
  await letters(n8n, 'replay', id, ...(arrived.length > 0 ? ['--arrived', arrived.join()] : ['--include-uncertain']));
  return times;
}
