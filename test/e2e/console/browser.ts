import { chromium, type Browser, type BrowserContextOptions } from 'playwright-core';
import { tool } from '../../support/tools.ts';

export function launch(): Promise<Browser> {
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
  return chromium.launch({ executablePath: tool('chromium'), args });
}

/** A page at a sign-in link, and all that has gone wrong in it: errors, dialogs, and requests to anywhere else. */
export async function visit(browser: Browser, link: string, options: BrowserContextOptions = {}) {
  const page = await (await browser.newContext(options)).newPage();
  const faults: string[] = [];
  page.setDefaultTimeout(60_000);
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('dialog', (dialog) => void dialog.dismiss().then(() => faults.push('a dialog')));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).origin !== new URL(link).origin && faults.push(request.url()));
  await page.goto(link);
  return { page, faults };
}
