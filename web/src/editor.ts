// Runs in n8n's editor, and shows what the open workflow's executions wait for. It adds one element and changes none.
import type { LiveWait, LiveWaits } from '../../src/n8n/tracing/editor';

// A script that is no module shares its top level with the page.
((): void => {
  const BUSY_EVERY_MS = 1_000;
  const IDLE_EVERY_MS = 2_000;
  const FAILING_EVERY_MS = 30_000;
  const STYLE = `
    section { position: fixed; z-index: 9000; top: 84px; left: 50%; transform: translateX(-50%); box-sizing: border-box;
      width: min(440px, 100vw - 24px); padding: 10px 14px; border-radius: 8px; background: #23252d; color: #fff;
      box-shadow: 0 4px 16px #0005; font: 13px/1.4 system-ui, sans-serif; overflow-wrap: anywhere; pointer-events: none }
    header { display: flex; justify-content: space-between; color: #b9bdca; font-size: 12px }
    button { all: unset; padding: 0 4px; cursor: pointer; pointer-events: auto }
    button:focus-visible { outline: 2px solid #fff }
    p { margin: 2px 0 } div { margin-top: 4px } progress { display: block; width: 100%; height: 10px; accent-color: #4cc2a1 }
    /* On a phone, the top holds n8n's buttons for adding and running a node. */
    @media (max-width: 640px) { section { top: auto; bottom: 108px } button { margin: -10px; padding: 10px 14px } }`;

  const source = (document.currentScript as HTMLScriptElement | null)?.src;
  const host = document.createElement('headway-waits');
  const root = host.attachShadow({ mode: 'open' });
  const hidden = new Set<string>();

  function element<Tag extends keyof HTMLElementTagNameMap>(
    tag: Tag,
    ...children: (Node | string)[]
  ): HTMLElementTagNameMap[Tag] {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  const list = element('main');
  const close = element('button', 'Hide');
  const panel = element('section', element('header', 'Headway', close), list);
  panel.ariaLabel = 'Headway';
  root.append(element('style', STYLE), panel);

  function row({ title, text, share }: LiveWait): HTMLElement {
    const bar = share === undefined ? [] : [Object.assign(element('progress'), { value: share, ariaLabel: title })];
    return element('div', element('strong', title), element('p', text), ...bar);
  }

  function show({ data, total }: LiveWaits): void {
    const shown = data.filter(({ executionId }) => !hidden.has(executionId));
    const more = total > data.length ? [element('div', `and ${(total - data.length).toLocaleString('en')} more`)] : [];
    list.replaceChildren(...shown.map(row), ...more);
    close.onclick = (): void => {
      for (const { executionId } of data) hidden.add(executionId);
      host.remove();
    };
    if (shown.length === 0) host.remove();
    else if (!host.isConnected) document.body.append(host);
  }

  async function read(workflowId: string): Promise<LiveWaits> {
    // n8n ties a session to the browser by this header.
    const headers = { 'browser-id': localStorage.getItem('n8n-browserId') ?? '' };
    const response = await fetch(new URL(`workflows/${workflowId}`, source), { headers });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.json();
  }

  async function look(): Promise<void> {
    const workflowId = /\/workflow\/([\w-]+)/.exec(location.pathname)?.[1];
    // Without the header, n8n would take the request for a stolen session's and sign the user out.
    const isKnown = workflowId && !document.hidden && localStorage.getItem('n8n-browserId');
    const waits = isKnown ? await read(workflowId).catch(() => undefined) : { data: [], total: 0 };
    show(waits ?? { data: [], total: 0 });
    setTimeout(look, !waits ? FAILING_EVERY_MS : waits.total > 0 ? BUSY_EVERY_MS : IDLE_EVERY_MS);
  }

  if (source) setTimeout(look, IDLE_EVERY_MS);
})();
