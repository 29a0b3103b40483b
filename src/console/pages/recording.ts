import { createReadStream, existsSync } from 'node:fs';
import { recordingsFolder } from '../../policy/policy.ts';
import { HttpError, type Exchange, type Reply } from '../exchange.ts';
import { contentPolicy } from '../guard.ts';
import { html } from '../html.ts';
import { page } from './frame.ts';

/** Finds a recording by the request's id, which has only letters and digits. A path from the log is never used. */
function fileOf({ service, id }: Exchange): string {
  const file = `${recordingsFolder(service.policy)}/${id}.cast`;
  if (existsSync(file)) return file;
  throw new HttpError(404, `This gateway has no recording of request ${id}.`);
}

export function recordingPage(exchange: Exchange): Reply {
  fileOf(exchange);
  const { id, session } = exchange;
  const cast = `${session.base}/recordings/${id}/cast`;
  const content = html`<link rel="stylesheet" href="/assets/player.css" />
    <script src="/assets/player.js" defer></script>
    <div id="player" data-cast="${cast}"></div>
    <p>
      <a href="${session.base}/activity?request=${id}">The records of ${id}</a> &middot;
      <a href="${cast}" download="${id}.cast">Download</a>
    </p>`;
  // The player's terminal is WebAssembly.
  const headers = { 'content-security-policy': contentPolicy("'self' 'wasm-unsafe-eval'") };
  return { ...page(exchange, 'Recording', content), headers };
}

export function castFile(exchange: Exchange): Reply {
  return { body: createReadStream(fileOf(exchange)) };
}
