import { once } from 'node:events';
import { symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, it, onTestFinished } from 'vitest';
import { containing, counter } from '../approvals/fixture.ts';
import { commit, startForge } from '../git/fixture.ts';
import { other } from '../proxy/fixture.ts';
import { launch, visit } from './browser.ts';
import { CONSOLE, linkFor } from './fixture.ts';

const MARKUP = '<img/src=x/onerror=alert(1)></code></pre><script>alert(2)</script>';
let forge: Awaited<ReturnType<typeof startForge>>;
let browser: Browser;
let page: Page;
let faults: string[];

beforeAll(async () => {
  forge = await startForge({ ...CONSOLE, approvals: { waitSeconds: 100 } });
  const { sshd, policy, proxy } = forge;
  const app = { ...policy.repos['app.git'], url: undefined, objectFormat: undefined, host: sshd.host, port: sshd.port };
  // A second sshd account is not to be had, and a target may not share a repo's, so it goes by another name.
  const targets = { app: { ...app, host: 'localhost', user: sshd.user }, db: { host: 'db.example', user: 'deploy' } };
  const rule = {
    id: 'ops',
    agents: '*',
    targets: '*',
    allow: ['true', 'echo **', 'ssh **'],
    deny: 'rm **',
    otherwise: 'ask',
    shell: 'allow',
  };
  expect(await proxy.reload({ ...policy, targets, rules: [...policy.rules, rule] })).toContain('reloaded policy');
  browser = await launch();
  ({ page, faults } = await visit(browser, await linkFor(forge.approver), { viewport: { width: 1100, height: 800 } }));
}, 600_000);

afterEach(() => {
  expect(faults.splice(0)).toEqual([]);
});
afterAll(() => browser.close());

const go = (name: string) => page.getByRole('navigation', { name: 'Sections' }).getByRole('link', { name }).click();
const cardWith = (text: string) => page.locator('article:not(.closed)', { hasText: text });

/** Set SCREENSHOTS to a folder to look at the pages. Each must fit a phone without scrolling sideways. */
async function look(name: string): Promise<void> {
  for (const width of [360, 1100]) {
    await page.setViewportSize({ width, height: 700 });
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${width}.png`), fullPage: true });
  }
  expect(await page.locator('main img, main script:not([src^="/assets/"])').count()).toBe(0);
}

it('a command that a client is waiting on appears by itself, and is approved by keyboard', async () => {
  await page.getByText('Nothing is waiting').waitFor();
  const { file, text } = counter();
  const running = forge.app.ssh(`echo '${MARKUP}\u202e' >/dev/null; tee ${file}`, { input: `${MARKUP}\n` });
  const card = cardWith(file);
  await card.waitFor();
  expect(await card.locator('mark').allTextContents()).toEqual([`tee ${file}`]);
  expect(await card.locator('pre').allTextContents()).toEqual([
    `echo '${MARKUP}\\u{202e}' >/dev/null; tee ${file}`,
    `${MARKUP}\n`,
  ]);
  expect(await card.innerText()).toMatch(/operator\s+ops@example.org/);
  await look('command');

  for (let tabs = 0; tabs < 20 && (await page.evaluate('document.activeElement.name')) !== 'reason'; tabs++)
    await page.keyboard.press('Tab');
  await page.keyboard.type('looks fine\n');
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  expect([(await running).status, text()]).toEqual([0, `${MARKUP}\n`]);
  expect(await page.getByRole('status').innerText()).toContain('Approved');
  expect(forge.proxy.last('approval')).toMatchObject({ action: 'approve', approver: 'ana', reason: 'looks fine' });
});

it('an append through a link is shown as added lines of the file that it leads to', async () => {
  const [{ file, text }, { file: link }] = [counter(), counter()];
  writeFileSync(file, 'tls = on\n');
  symlinkSync(file, link);
  const running = forge.app.ssh(`cat >>${link}`, { input: `${MARKUP}\n` });
  const card = cardWith(link);
  await card.waitFor();
  expect(await card.locator('.line code').allTextContents()).toEqual(['@@ -1 +1,2 @@', ' tls = on', `+${MARKUP}`]);
  expect(await card.locator('.notice').innerText()).toBe(`Leads to ${file}`);
  await look('edit');
  await card.getByRole('button', { name: 'Approve' }).click();
  expect([(await running).status, text()]).toEqual([0, `tls = on\n${MARKUP}\n`]);
});

it('a short command with a long script is answered on its own page, which shows the script', async () => {
  const { file } = counter();
  const script = `${'# a comment\n'.repeat(2000)}echo last\n`;
  writeFileSync(file, script);
  const running = forge.app.ssh(`sh ${file}`);
  await page.getByRole('link', { name: 'Read it and answer' }).click();
  expect(await page.locator('pre').nth(1).textContent()).toBe(script);
  await page.getByRole('button', { name: 'Deny' }).click();
  expect(await running).toMatchObject({ status: 77, stderr: containing('(approval-denied)') });
  await go('Approvals');
});

it('a denial reaches the client with its reason, and the card shows each hop', async () => {
  const running = forge.app.ssh('ssh deploy@db.example reboot');
  const card = cardWith('reboot');
  await card.getByLabel('Reason').fill('not today');
  expect(await card.locator('.chain li').allTextContents()).toEqual(['bot', containing('app ('), 'deploy@db.example']);
  await card.getByRole('button', { name: 'Deny' }).click();
  expect(await running).toMatchObject({ status: 77, stderr: containing('not today (approval-denied)') });
});

it('a request that is answered elsewhere stays in its place, without its buttons', async () => {
  const running = forge.app.ssh('uname');
  await cardWith('uname').waitFor();
  await forge.approver.approve(await forge.approver.find('uname'));
  await page.locator('article.closed').waitFor();
  expect([await page.getByRole('button', { name: 'Approve' }).isDisabled(), (await running).status]).toEqual([true, 0]);
  await page.reload();
});

it('a push is approved from its diff, and markup in its branch, message and files stays text', async () => {
  const { dir, push } = await forge.clone();
  commit(dir, 'Add a file', 'one\n-- two\nthree\n', '<b>.html');
  const tip = commit(dir, `Change ${MARKUP}`, `one\n${MARKUP}\nthree\n`, '<b>.html');
  const branch = `review/${MARKUP}`;
  const running = push(`HEAD:refs/heads/${branch}`);
  const card = cardWith(branch);
  await card.waitFor();
  expect(await card.locator('.removed code').allTextContents()).toEqual(['--- two']);
  expect(await card.locator('.added code').allTextContents()).toContain(`+${MARKUP}`);
  expect(await card.locator('mark').allTextContents()).toEqual([`refs/heads/${branch}`]);
  expect(await card.innerText()).toContain(`Change ${MARKUP}`);
  const colour = (kind: string) =>
    page.evaluate(`getComputedStyle(document.querySelector('.${kind}')).backgroundColor`);
  expect(new Set(await Promise.all(['added', 'removed', 'prose'].map(colour))).size).toBe(3);
  await look('push');
  await card.getByRole('button', { name: 'Approve' }).click();
  expect([(await running).status, forge.at(branch)]).toEqual([0, tip]);
});

it('activity is drawn, filtered and paged', async () => {
  const client = forge.proxy.client(other, 'app', [
    'ControlMaster auto',
    `ControlPath ${forge.proxy.folder}/mux`,
    'ControlPersist 2',
  ]);
  for (let count = 0; count < 53; count++) await client.ssh(count < 52 ? `echo ${count} '${MARKUP}'` : 'rm absent');
  await go('Activity');
  expect(await page.locator('figure', { hasText: 'other' }).locator('.badge').allTextContents()).toEqual([
    '52 allowed',
    '0 asked',
    '1 denied',
  ]);
  await look('activity');
  await page.getByLabel('Agent').selectOption('other');
  await page.getByLabel('Decision', { exact: true }).selectOption('allow');
  await page.getByRole('button', { name: 'Filter' }).click();
  await page.waitForURL(/decision=allow/);
  const commands = () => page.locator('summary').allTextContents();
  expect([(await commands()).length, (await commands())[0]]).toEqual([50, `echo 51 '${MARKUP}'`]);
  await page.getByRole('link', { name: 'Older' }).click();
  await page.waitForURL(/older=/);
  expect(await commands()).toEqual([1, 0].map((count) => `echo ${count} '${MARKUP}'`));
});

it('a recording plays', async () => {
  await forge.app.ssh('', { flags: ['-tt'], input: `echo "sum=$((6*7))" '<script>alert(3)</script>'; exit\n` });
  await go('Activity');
  await page.getByRole('link', { name: 'Play the recording' }).click();
  await page.locator('.ap-overlay-start').click();
  await page.getByText('sum=42 <script>').waitFor();
  await look('recording');
});

it('a command is tried hop by hop', async () => {
  await go('Try a command');
  const command = `ssh app "true\nssh db.example 'rm x; uptime'" # </textarea>${MARKUP}`;
  await page.getByLabel('Command').fill(command);
  await page.getByRole('button', { name: 'Judge' }).click();
  await page.locator('#verdict').waitFor();
  await page.getByLabel('Target').fill('app');
  await page.getByLabel('Command').fill(`true\nssh db.example 'rm x; uptime' # </textarea>${MARKUP}`);
  await page.getByRole('button', { name: 'Judge' }).click();
  await page.getByRole('heading', { name: 'On db' }).waitFor();
  expect(await page.locator('#verdict :is(h2, h3)').allInnerTexts()).toEqual([
    'Verdict deny',
    'On app allow',
    'On db deny',
  ]);
  expect(await page.locator('.hops li li .badge').allInnerTexts()).toEqual(['allow', 'allow', 'deny', 'ask']);
  expect(await page.getByLabel('Command').inputValue()).toBe(
    `true\nssh db.example 'rm x; uptime' # </textarea>${MARKUP}`,
  );
  await look('try');
});

it('a live connection is listed, revoked and let in again', async () => {
  await go('Connections');
  const shell = forge.app.start('', { flags: ['-tt'] });
  await page.getByText('app: a shell').waitFor();
  await look('connections');
  await page.getByRole('button', { name: 'Revoke bot' }).click();
  expect((await shell.result).stderr).toContain('(agent-revoked)');
  await page.getByRole('button', { name: 'Lift' }).click();
  await page.getByText('Lifted the revocation').waitFor();
  expect((await forge.app.ssh('true')).status).toBe(0);
});

it('another port of the same host gets no cookie, and the bare address leads back in', async () => {
  const cookies: unknown[] = [];
  const server = createServer(({ headers }, response) => response.end(String(cookies.push(headers.cookie))));
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const tab = await page.context().newPage();
  await tab.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/s/`);
  expect(new Set(cookies)).toEqual(new Set([undefined]));
  await tab.goto(new URL(page.url()).origin);
  await tab.getByRole('heading', { name: 'Approvals' }).waitFor();
});
