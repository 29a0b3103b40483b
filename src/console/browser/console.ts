// All the code that runs in the browser: it keeps two pages up to date, and starts the player. Every page works without
// it.

declare const AsciinemaPlayer: { create(source: string, place: Element, options: object): unknown };

const POLL_MS = 1000;
const { base, signedOut } = document.body.dataset;

async function get(path: string): Promise<Response> {
  const response = await fetch(`${base ?? ''}${path}`);
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(`the gateway answers ${response.status}`);
  return response;
}

function keepLive(update: () => Promise<void>): void {
  const notice = document.getElementById('offline');
  const tell = (text: string): void => {
    if (notice && notice.textContent !== text) Object.assign(notice, { textContent: text, hidden: text === '' });
    setTimeout(keepLive, POLL_MS, update);
  };
  update().then(
    () => {
      tell('');
    },
    (error: unknown) => {
      tell(`This page is not up to date: ${error instanceof Error ? error.message : 'no answer'}.`);
    },
  );
}

/** Nothing moves under a pointer that is about to click: new requests go last, and closed ones stay where they are. */
async function updateQueue(queue: HTMLElement): Promise<void> {
  const { summary, count, ids } = (await (await get('/waiting')).json()) as {
    summary: string;
    count: number;
    ids: string[];
  };
  for (const card of queue.querySelectorAll('article:not(.closed)')) {
    if (ids.includes(card.id)) continue;
    card.classList.add('closed');
    for (const button of card.querySelectorAll('button')) button.disabled = true;
    card.querySelector('.state')?.replaceChildren('closed');
  }
  for (const id of ids) {
    if (!document.getElementById(id))
      queue.insertAdjacentHTML('beforeend', await (await get(`/requests/${id}/card`)).text());
  }
  const line = document.getElementById('summary');
  if (line && line.textContent !== summary) line.textContent = summary;
  document.title = `${count > 0 ? `(${count}) ` : ''}Approvals - hopgate`;
}

let shown = '';

/** The table is not replaced while one of its buttons has the pointer or the focus. */
async function updateConnections(place: HTMLElement): Promise<void> {
  const markup = await (await get('/connections/part')).text();
  if (markup !== shown && !place.querySelector('button:hover, :focus')) place.innerHTML = shown = markup;
}

const [queue, connections, player] = ['queue', 'connections', 'player'].map((id) => document.getElementById(id));
if (queue) keepLive(() => updateQueue(queue));
if (connections) keepLive(() => updateConnections(connections));
if (player) {
  addEventListener('load', () => {
    AsciinemaPlayer.create(player.dataset.cast ?? '', player, { preload: true, idleTimeLimit: 2, controls: true });
  });
}

// The cookie is sent only to the session's own path, so that path is kept in localStorage. Storage, unlike a cookie, is
// not shared with other ports.
const last = localStorage.getItem('base');
if (base !== undefined) localStorage.setItem('base', base);
else if (signedOut !== undefined && last !== null && location.pathname === '/') location.replace(`${last}/`);

export {};
