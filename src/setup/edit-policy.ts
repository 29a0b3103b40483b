import { isDeepStrictEqual } from 'node:util';
import { Document, isCollection, isMap, isNode, isPair, isScalar, parseDocument, visit, type Node } from 'yaml';
import { Refusal } from '../model/reasons.ts';
import { parsePolicy } from '../config/load.ts';
import type { AgentFile, RuleFile, TargetFile } from '../config/schema.ts';
import { readSource } from '../config/source.ts';

export type Addition =
  | { readonly section: 'agents'; readonly name: string; readonly value: AgentFile }
  | { readonly section: 'targets'; readonly name: string; readonly value: TargetFile }
  | { readonly section: 'rules'; readonly value: RuleFile };

/** Entries of a map or items of a list. */
type Content = Record<string, unknown> | unknown[];

/**
 * Adds entries to a policy's text. Text is spliced in, since printing the document anew would move its comments
 * and respell its values. Throws a `policy-invalid` refusal unless the result loads and differs by just the additions.
 */
export function addToPolicy(text: string, file: string, additions: readonly Addition[]): string {
  const edited = additions.reduce((before, addition) => add(before, file, addition), text);
  parsePolicy(edited, file);
  return edited;
}

function add(text: string, file: string, addition: Addition): string {
  const { section, value } = addition;
  const dataOf = (source: string) => readSource(source, file).data as Partial<Record<string, Content>>;
  const data = dataOf(text);
  const old = data[section];
  if ('name' in addition && old && Object.hasOwn(old, addition.name)) {
    throw new Refusal('policy-invalid', `${file} already has ${addition.name} under ${section}; edit it there`);
  }
  const content: Content = 'name' in addition ? { [addition.name]: value } : [value];
  const merged = Array.isArray(content) ? [old ?? [], content].flat() : Object.assign({}, old, content);
  const edited = splice(text, section, content);
  if (edited !== undefined && isDeepStrictEqual(dataOf(edited), { ...data, [section]: merged })) return edited;
  throw new Refusal('policy-invalid', `${file}: cannot add to "${section}" as it is written; add the entry by hand`);
}

function splice(text: string, section: string, content: Content): string | undefined {
  const root = parseDocument(text, { uniqueKeys: false }).contents;
  if (!isMap(root)) return undefined;
  const node = root.items.find(({ key }) => isScalar(key) && key.value === section)?.value;
  if (node === undefined) return append(text, root, { [section]: content });
  if (!isCollection(node)) return undefined;
  if (root.flow || node.items.length > 0) return append(text, node, content);
  // `agents: {}` becomes a block.
  const [start, end] = node.range;
  const bare = text.slice(0, start).replace(/ $/, '');
  if (text.slice(start, end).includes('#')) return append(text, node, content);
  return insertLines(bare + text.slice(end), bare.length, `${indentAt(text, root.range[0])}  `, content);
}

function append(text: string, collection: Node, content: Content): string | undefined {
  if (!isCollection(collection) || !collection.range) return undefined;
  const [start] = collection.range;
  if (!collection.flow) return insertLines(text, endOf(collection), indentAt(text, start), content);
  // JSON is also YAML, so a policy written as JSON stays JSON.
  const json = JSON.stringify(content).slice(1, -1);
  const last: unknown = collection.items.at(-1);
  const at = last === undefined ? start + 1 : endOf(last);
  return `${text.slice(0, at)}${last === undefined ? '' : ', '}${json}${text.slice(at)}`;
}

/** Where a node's last value ends. The range of a block would take in the comments after it. */
function endOf(node: unknown): number {
  if (isPair(node)) return endOf(node.value ?? node.key);
  if (isCollection(node) && !node.flow) return endOf(node.items.at(-1));
  return isNode(node) ? (node.range?.[1] ?? 0) : 0;
}

function indentAt(text: string, offset: number): string {
  return /^ */.exec(text.slice(text.lastIndexOf('\n', offset) + 1, offset))?.[0] ?? '';
}

/** Inserts after the line that ends a value, and after the deeper comments that go with it. */
function insertLines(text: string, valueEnd: number, indent: string, content: Content): string {
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const whole = text.endsWith('\n') ? text : text + newline;
  const deeperComment = new RegExp(`${indent} +#`, 'y');
  let at = valueEnd - 1;
  do at = deeperComment.lastIndex = whole.indexOf('\n', at) + 1;
  while (deeperComment.test(whole));
  const lines = blockOf(content).map((line) => `${indent}${line}${newline}`);
  return whole.slice(0, at) + lines.join('') + whole.slice(at);
}

function blockOf(content: Content): string[] {
  const document = new Document(content, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false }).trimEnd().split('\n');
}
