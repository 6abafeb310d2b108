import { isIdempotent } from '../http/request';
import type { HttpResponse } from '../http/response';
import { backoff, type Wait } from '../limiter/budget/pause';
import type { Rule } from '../limiter/budget/rule';
import { GivenUpError } from '../limiter/given-up';
import { isUnprocessed, type Refused } from '../vendors/reply';
import type { Call, History, Next, Stage, StageContext } from './call';
import { logMet, logRetry, type RetryReason } from './call-logger';
import { rest } from './limit';

// After this long, a call that waits out its own refusals no longer keeps later executions back.
const ALONE_AFTER_MS = 2_000;
const NETWORK_CODES =
  /^(ECONN(RESET|REFUSED|ABORTED)|ETIMEDOUT|EPIPE|EAI_AGAIN|E(NET|HOST)UNREACH|UND_ERR_(SOCKET|\w+TIMEOUT))$/;

/** Sends a call again after a refusal, and after the failures that its budget opts into. */
export function retry(context: StageContext): Stage {
  return async (call: Call, next: Next): Promise<HttpResponse> => {
    let policy: RetryPolicy | undefined;
    for (;;) {
      let response: HttpResponse;
      try {
        response = await next(call);
      } catch (error) {
        policy ??= new RetryPolicy(context, call);
        await policy.afterError(error);
        continue;
      }
      if (response.verdict?.kind === 'accepted') return response;
      policy ??= new RetryPolicy(context, call);
      if (!(await policy.afterResponse(response))) return response;
    }
  };
}

/** One call's attempts. Each method waits as long as is due, and throws when the call must be given up on. */
class RetryPolicy {
  private readonly rule: Rule;
  private readonly budget: string;
  private readonly history: History;
  /** Refusals that were a learner's experiments. They count after all if the call proves to be their cause. */
  private forgiven: number = 0;

  constructor(
    private readonly context: StageContext,
    private readonly call: Call,
  ) {
    this.history = call.history;
    this.rule = call.budgets.claims[0].meter.rule;
    this.budget = call.budgets.claims[0].meter.name;
  }

  afterError(error: unknown): Promise<void> {
    const { code, cause } = (error ?? {}) as { code?: unknown; cause?: { code?: unknown } };
    const isNetwork = NETWORK_CODES.test(String(code)) || NETWORK_CODES.test(String(cause?.code));
    if (!isNetwork || !this.mayRepeat('networkErrors')) throw error;
    return this.backOffAlone({ budget: this.budget, reason: 'a network error' }, undefined);
  }

  /** Resolves with whether to send the call again. */
  async afterResponse(response: HttpResponse): Promise<boolean> {
    const { verdict } = response;
    if (verdict?.kind === 'refused') return this.afterRefusal(response, verdict);
    const isRepeated = this.mayRepeat('serverErrors') && isUnprocessed(response, this.call.budgets.preset);
    if (verdict?.kind !== 'failed' || !isRepeated || (verdict.wait?.ms ?? 0) > this.rule.maxPauseMs) return false;
    await response.whole();
    await this.backOffAlone({ budget: this.budget, reason: verdict.reason }, verdict.wait);
    return true;
  }

  private async afterRefusal(response: HttpResponse, refusal: Refused): Promise<boolean> {
    const { call, context, rule } = this;
    const { history, alternatives } = call;
    const { budget, scoped, ruling } = response.pause as NonNullable<HttpResponse['pause']>;
    const { reason, advice } = refusal;
    const why = { budget, reason, advice };
    const failure = (cause: GivenUpError['why'], retryAfterMs?: number): GivenUpError =>
      new GivenUpError(cause, budget, reason, retryAfterMs, advice);
    if (refusal.partial || (call.options.seesRefusals && !alternatives)) {
      const because = refusal.partial ? 'Part of the call succeeded' : 'The workflow has asked to see refusals';
      logMet(context.log, call, why, `${because}, so it is not sent again`);
      return false;
    }
    if (!isUnprocessed(response, call.budgets.preset)) throw failure('unsafe');
    if (refusal.nature === 'person') throw failure('needsPerson');
    if (ruling?.giveUp) throw failure(ruling.giveUp, ruling.giveUp === 'maxPause' ? ruling.wait.ms : undefined);
    if (scoped && !history.refused?.alone) this.history.spent += this.forgiven;
    if (this.history.spent + 1 >= rule.attempts && !ruling?.free) throw failure('attempts');
    const { execution } = call.options.origin.job ?? {};
    if (execution) execution.wasRefused = true;
    if (!ruling) return this.backOffAlone(why, refusal.wait).then(() => true);
    if (ruling.free) this.forgiven += 1;
    else this.history.spent += 1;
    const until = context.clock.elapsed() + ruling.wait.ms;
    const alone = scoped || (refusal.scopeUnknown === true && until - history.enteredAt > ALONE_AFTER_MS);
    // Another key of a pool need not wait.
    history.refused = { until: alternatives ? 0 : until, alone };
    logRetry(context.log, call, why, this.history.spent + 1, rule.attempts, ruling.wait);
    return true;
  }

  private backOffAlone(why: RetryReason, named: Wait | undefined): Promise<void> {
    const { context, call, rule } = this;
    this.history.spent += 1;
    const wait = named ?? backoff(rule, this.history.spent, context.limiter.random);
    const resting = rest(context, call, why.budget, wait.ms);
    logRetry(context.log, call, why, this.history.spent + 1, rule.attempts, wait);
    return resting;
  }

  private mayRepeat(kind: 'serverErrors' | 'networkErrors'): boolean {
    const { budgets, request } = this.call;
    return (
      budgets.retry?.[kind] === true && isIdempotent(request.method) && this.history.spent + 1 < this.rule.attempts
    );
  }
}
