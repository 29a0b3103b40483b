import { reasonOf } from '../../gate/context.ts';
import type { Reason } from '../../model/reasons.ts';
import { offlineRequest, type Destination } from '../../model/request.ts';
import { stricter, type Decision } from '../../model/verdict.ts';
import { identifyOffline } from '../../policy/identify.ts';
import { LOCAL } from '../../policy/policy.ts';
import { APPROVERS } from '../../service/approver.ts';
import type { Service } from '../../service/service.ts';
import type { Exchange, Reply } from '../exchange.ts';
import { EXPLAIN, MAX_STEPS, type Explanation } from '../explain.ts';
import { html, preformatted, type Markup } from '../html.ts';
import { badge, form, page, select } from './frame.ts';

function judged(
  { policy, runTask }: Service,
  agent: string,
  on: string | undefined,
  command: string,
): Promise<Explanation> {
  const destination: Destination =
    on === undefined
      ? { kind: 'agent-machine' }
      : on === LOCAL
        ? { kind: 'local', holdsKeys: false }
        : { kind: 'target', name: on };
  const caller = identifyOffline(policy, agent, new Date());
  return runTask(EXPLAIN, offlineRequest(caller, destination, { kind: 'exec', command }), { name: APPROVERS, policy });
}

function item(decision: Decision, { message, code, rule, at, try: instead }: Reason): Markup {
  return html`<li>
    ${badge(decision)} ${at && html`<code>${at}</code><br />`}
    <span class="quiet">${message} (${code}${rule && `, rule ${rule}`})${instead && `. Try: ${instead}`}</span>
  </li>`;
}

function hopByHop(places: Explanation['places']): Markup[] {
  return places.map(({ account: name, steps: own }) => {
    const decision = own.map((step) => step.decision).reduce(stricter);
    return html`<li>
      <h3>${name === undefined ? 'Before it reaches a target' : `On ${name}`} ${badge(decision)}</h3>
      <ul class="why">
        ${own.map((step) => item(step.decision, step.reason))}
      </ul>
    </li>`;
  });
}

function explain({ verdict: { decision, observed, hops, reasons }, places, stepCount }: Explanation): Markup {
  const route = hops.map(({ user, host, port }) => html`<li>${user && `${user}@`}${host}${port && `:${port}`}</li>`);
  // If the steps are too many to show, the deciding reasons are listed separately, so that they are not lost.
  const isWhole = stepCount > 0 && stepCount <= MAX_STEPS;
  return html`<h2>
      Verdict ${badge(decision)} ${observed && html`<span class="quiet">${observed}, if no rule observed</span>`}
    </h2>
    ${
      hops.length > 0 &&
      html`<ol class="chain" aria-label="The chain of hops">
        ${route}
      </ol>`
    }
    ${
      !isWhole &&
      html`<ul class="why">
        ${reasons.map((reason) => item(decision, reason))}
      </ul>`
    }
    <ol class="hops">
      ${hopByHop(places)}
    </ol>
    ${stepCount > MAX_STEPS && html`<p class="quiet">And ${stepCount - MAX_STEPS} more steps.</p>`}`;
}

export async function tryPage(exchange: Exchange): Promise<Reply> {
  const { service, session, field } = exchange;
  const { policy } = service;
  // A browser sends each line break of a textarea as CR LF.
  const [agent, on, command] = [field('agent'), field('on')?.trim(), field('command')?.replaceAll('\r\n', '\n')];
  let result: Markup | undefined;
  try {
    if (agent !== undefined && command !== undefined) result = explain(await judged(service, agent, on, command));
  } catch (error) {
    result = html`<ul class="why">
      ${item('deny', reasonOf(error))}
    </ul>`;
  }
  const fields = html`<div class="filters">
      ${select('agent', 'Agent', policy.agents.keys(), agent)}
      <div class="field">
        <label for="on">Target</label>
        <input id="on" name="on" list="targets" value="${on}" placeholder="the agent's own machine" />
        <datalist id="targets">
          ${[...policy.targets.keys(), LOCAL].map((name) => html`<option value="${name}"></option>`)}
        </datalist>
      </div>
    </div>
    <div class="field">
      <label for="command">Command</label>
      <textarea id="command" name="command" rows="4" spellcheck="false" autocapitalize="off" required>
${preformatted(command ?? '')}</textarea>
    </div>
    <p><button>Judge</button> <span class="quiet">Nothing runs, and nothing is recorded.</span></p>`;
  return page(
    exchange,
    'Try a command',
    html`${form(session, '/try', fields)}${result && html`<article id="verdict">${result}</article>`}`,
  );
}
