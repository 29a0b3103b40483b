// Runs in the sandbox as plain JavaScript. It stands in for a web server, Docker's daemon and a cluster with one pod.
import { createServer } from 'node:http';

const pod = { kind: 'Pod', apiVersion: 'v1', metadata: { name: 'app' }, spec: { containers: [{ name: 'app' }] } };
const pods = { name: 'pods', singularName: 'pod', kind: 'Pod', namespaced: true, verbs: ['get', 'list'] };
const PAGES = [
  { path: /^\/api$/, body: { versions: ['v1'] } },
  { path: /^\/api\/v1$/, body: { groupVersion: 'v1', resources: [pods] } },
  { path: /\/pods$/, body: { kind: 'PodList', apiVersion: 'v1', items: [pod] } },
  { path: /\/pods\/[^/]+$/, body: pod },
  { path: /\/(?:containers|images)\/json$/, body: [] },
];

for (const address of [{ port: 80, host: '0.0.0.0' }, { path: '/run/docker.sock' }]) {
  createServer(({ url = '' }, response) => {
    const page = PAGES.find(({ path }) => path.test(url.replace(/\?.*/, '')));
    response.setHeader('Content-Type', 'application/json').end(JSON.stringify(page?.body ?? {}));
  }).listen(address);
}
