import { MARKS, type Mark } from '../model/marks.ts';
import { visible } from '../model/text.ts';

export interface Notice {
  readonly id: string;
  readonly kind: 'action' | 'grant';
  readonly agent: string;
  readonly instance?: string;
  readonly target: string;
  readonly command: string;
  readonly agentReason?: string;
  readonly marks?: readonly Mark[];
  readonly expiresAt: number;
}

/** Slack refuses a whole message in which one section has more than 3000 characters. */
const COMMAND_ROOM = 2800;
const NAME_ROOM = 300;
const REASON_ROOM = 600;

/** What makes a chat program see an address, a mention or an emoji even in text without markup. */
const LIVE_MARKS = /@|:(?=\S)|(?<=[^\s/.])[.\u3002\uff0e\uff61](?=[\p{L}\p{N}])/gu;

function inert(text: string): string {
  return visible(text)
    .replace(LIVE_MARKS, '[$&]')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
}

/** Cuts before escaping, so that no character or escape is cut in half. */
function shown(text: string, room: number): string {
  const characters = Array.from(text.slice(0, 2 * room)).slice(0, room);
  while (inert(characters.join('')).length > room) characters.length = Math.floor(characters.length * 0.9);
  const kept = characters.join('');
  const missing = Buffer.byteLength(text) - Buffer.byteLength(kept);
  return missing === 0 ? inert(kept) : `${inert(kept)} [shortened, ${missing} more bytes]`;
}

function section(text: string): object {
  return { type: 'section', text: { type: 'plain_text', text, emoji: false } };
}

/** Slack reads `text` as markup, so nothing that an agent wrote goes there. */
export function bodyOf(notice: Notice): string {
  const { id, kind, marks } = notice;
  const agent = shown(notice.agent, NAME_ROOM);
  const instance = notice.instance === undefined ? undefined : shown(notice.instance, NAME_ROOM);
  const target = shown(notice.target, NAME_ROOM);
  const command = shown(notice.command, COMMAND_ROOM);
  const agentReason = notice.agentReason && shown(notice.agentReason, REASON_ROOM);
  const expiresAt = new Date(notice.expiresAt).toISOString();
  const text = `hopgate: ${kind === 'grant' ? 'a timed grant' : 'an action'} waits for approval (request ${id})`;
  const facts = [`Agent: ${agent}`, ...(instance === undefined ? [] : [`Instance: ${instance}`]), `Target: ${target}`];
  return JSON.stringify({
    text,
    blocks: [
      text,
      [...(marks ?? []).map((mark) => MARKS[mark]), ...facts].join('\n'),
      `${kind === 'grant' ? 'Grant' : 'Command'}: ${command}`,
      ...(agentReason ? [`The agent's reason (its own claim, unchecked): ${agentReason}`] : []),
      `Read it whole with "show ${id}" before you answer. It expires at ${expiresAt}.`,
    ].map(section),
    unfurl_links: false,
    unfurl_media: false,
    hopgate: { id, kind, agent, instance, target, command, agentReason, marks, expiresAt },
  });
}
