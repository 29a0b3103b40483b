import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addToPolicy, type Addition } from '../../../src/setup/edit-policy.ts';
import { parsePolicy } from '../../../src/config/load.ts';
import { ROOT } from '../../support/paths.ts';

const ADDITIONS: Addition[] = [
  { section: 'agents', name: '007', value: { keys: [] } },
  { section: 'targets', name: 'true', value: { host: '*.example', user: 'null' } },
  { section: 'rules', value: { id: 'new', agents: ['007'], targets: ['true'], allow: ['df -h'] } },
];

const example = (name: string): string => readFileSync(join(ROOT, 'config', name), 'utf8');

test.each([
  ['the proxy example', example('proxy.yaml')],
  ['the bastion example', example('bastion.yaml')],
  ['the guarded host example', example('guarded-host.yaml')],
  ['CRLF and a BOM', `\ufeff${example('bastion.yaml').replaceAll('\n', '\r\n')}`],
  ['no sections and no last newline', 'version: 1 # one'],
  ['document markers', '---\nversion: 1\n...\n'],
  ['other indentation', 'version: 1\nagents:\n    a: {}\nrules:\n- id: r\n  agents: a\n  targets: local\n# end\n'],
  ['a block scalar last', 'version: 1\nagents:\n  a:\n    operator: >-\n      ops\n\n# next\naudit: { file: x }\n'],
  ['anchors', 'version: 1\nagents:\n  a: &a\n    groups: x\n  b: *a\n'],
])('every line stays as it was, in %s', (_, text) => {
  const edited = addToPolicy(text, 'p.yaml', ADDITIONS);
  const lines = edited.split('\n').values();
  for (const line of text.split('\n')) {
    let next = lines.next();
    while (!next.done && next.value !== line) next = lines.next();
    expect(next.value).toBe(line);
  }
  expect(/(?<!\r)\n/.test(edited)).toBe(!text.includes('\r'));
  expect(parsePolicy(edited, 'p.yaml').rules.at(-1)).toMatchObject({
    agents: new Set(['007']),
    targets: new Set(['true']),
  });
});

test('an empty section becomes a block, and comments stay with what they describe', () => {
  const text = 'version: 1\nagents:\n  a:\n    keys: []\n    # about a\n\n# about targets\ntargets: {} # none\n';
  expect(addToPolicy(text, 'p.yaml', ADDITIONS.slice(0, 2))).toBe(
    'version: 1\nagents:\n  a:\n    keys: []\n    # about a\n  "007":\n    keys: []\n\n# about targets\n' +
      'targets: # none\n  "true":\n    host: "*.example"\n    user: "null"\n',
  );
});

test('a list of words stays on one line, however long', () => {
  const groups = Array.from({ length: 30 }, (_, at) => `group${at}`);
  expect(addToPolicy('version: 1', 'p.yaml', [{ section: 'agents', name: 'a', value: { groups, keys: [] } }])).toBe(
    `version: 1\nagents:\n  a:\n    groups: [${groups.join(', ')}]\n    keys: []\n`,
  );
});

test('JSON stays JSON, and a flow section keeps its style', () => {
  const json = addToPolicy(JSON.stringify({ version: 1, agents: { a: {} }, rules: [] }, null, 2), 'p.json', ADDITIONS);
  expect(JSON.parse(json)).toMatchObject({ agents: { a: {}, '007': {} }, rules: [{ id: 'new' }] });
  expect(addToPolicy('version: 1\nagents: { a: {}, } # c\n', 'p.yaml', ADDITIONS.slice(0, 1))).toBe(
    'version: 1\nagents: { a: {}, "007":{"keys":[]}, } # c\n',
  );
});

test.each([
  ['a name that is taken', 'version: 1\nagents: { 007: {} }\n', ADDITIONS, 'already has 007'],
  ['a result that does not load', 'version: 1\n', ADDITIONS.slice(2), 'there is no agent "007"'],
  ['an edit that would hide a merged section', 'version: 1\n<<: { agents: { a: {} } }\n', ADDITIONS, 'by hand'],
  ['a section that is no collection', 'version: 1\nagents: a\n', ADDITIONS.slice(0, 1), 'by hand'],
  ['a file that is no mapping', 'a', ADDITIONS, 'by hand'],
  ['an edit that an alias would repeat', 'version: 1\nagents: &x {}\ntargets: *x\n', ADDITIONS, 'by hand'],
])('%s is refused', (_, text, additions, cause) => {
  expect(() => addToPolicy(text, 'p.yaml', additions)).toThrow(cause);
});
