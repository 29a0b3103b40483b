// What an approver does in the console in a round, by its forms and with no browser.
import { equal, ok } from 'node:assert/strict';
import { signIn } from '../../test/e2e/console/fixture.ts';
import { exited, held, kill, marked, refused, started, type Act } from './acts.ts';

async function shows(page: Promise<{ status?: number; body: string }>, text: string): Promise<void> {
  const { status, body } = await page;
  ok(status === 200 && body.includes(text), `a page with the status ${status} does not show ${text}`);
}

export const CONSOLE_ACTS: Record<string, Act> = {
  async 'approved in the console'(fixture, mark) {
    const { get, post, digestOf } = await signIn(fixture.clients.approver);
    const { running, id } = await held(fixture, mark);
    await shows(get('/'), mark);
    await post(`/requests/${id}/approve`, { digest: await digestOf(id) });
    const seen = exited(await running.result, 0);
    await shows(get(`/activity?request=${id}`), mark);
    equal((await post('/sign-out', {})).status, 303);
    equal((await get('/')).status, 401);
    return seen;
  },
  // These two never sign out.
  async 'denied in the console'(fixture, mark) {
    const { post, digestOf } = await signIn(fixture.clients.approver);
    const { running, id } = await held(fixture, mark);
    await post(`/requests/${id}/deny`, { digest: await digestOf(id), reason: 'not now' });
    return refused(await running.result, 'approval-denied');
  },
  async 'watched in the console'(fixture, mark) {
    const { get, post } = await signIn(fixture.clients.approver);
    const running = await started(fixture.clients.app.start(marked(fixture, mark, 'echo started; cat')));
    await shows(get('/connections'), 'Revoke bot').finally(() => kill(running));
    await shows(post('/try', { agent: 'bot', on: 'app', command: 'uname' }), 'command-denied');
    return { decision: 'allow' };
  },
};
