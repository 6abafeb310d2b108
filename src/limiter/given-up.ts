import { HeadwayError } from '../common/errors';
import { formatDuration } from '../common/units';
import type { GiveUpCause } from './budget/pause';

export type GivenUpCause =
  GiveUpCause | 'queueLimit' | 'closed' | 'unsafe' | 'needsPerson' | 'superseded' | 'maxWait' | 'timeout';

const EXPLANATIONS: Record<GivenUpCause, string> = {
  attempts: 'every attempt was refused. Lower its limits, or raise retry.attempts',
  maxPause: 'the wait is longer than maxPause. Try again after the reset, or raise maxPause',
  hopeless:
    'it has refused every call for a long time, so this one was not sent again. Check that the API allows these calls',
  superseded: 'a later write to the same record has been delivered, and sending this one now would undo it',
  maxWait: "the wait is longer than the workflow's maxWait",
  timeout: "the wait would outlast the execution's timeout. Raise that in the workflow's settings",
  queueLimit: 'the queue is full. Send fewer calls at once, or raise queueLimit',
  closed: 'the process is shutting down. Go on after the restart',
  needsPerson: 'waiting will not help, so the call was not sent again',
  unsafe: 'the write may have been processed, so it is not sent again. Check at the vendor before repeating it',
};

/** Waiting cannot bring this call a permit. */
export class GivenUpError extends HeadwayError {
  override readonly name: string = 'GivenUpError';

  constructor(
    readonly why: GivenUpCause,
    readonly budget: string,
    /** What the vendor last said, if it has refused. */
    readonly reason?: string,
    /** When a new call might pass, if that is known. */
    readonly retryAfterMs?: number,
    /** The next step that the vendor's reply points to. */
    advice?: string,
  ) {
    const reset = retryAfterMs === undefined ? undefined : `It resets within ${formatDuration(retryAfterMs)}`;
    const sentences = [`Gave up on budget "${budget}": ${EXPLANATIONS[why]}`, reason, reset, advice];
    super('GIVEN_UP', `${sentences.filter(Boolean).join('. ')}.`);
  }
}
