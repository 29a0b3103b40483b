// An ESLint rule for every import under src, static or dynamic: its direction, its privacy, and that it makes no cycle.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { LAYERS, LIBRARIES, PRIVATE } from './layers.js';

const SOURCE = join(import.meta.dirname, '..', '..', 'src');

/** Paths here are relative to src. */
const resolve = (from, specifier) => relative(SOURCE, join(SOURCE, dirname(from), specifier));
const layerOf = (file) => LAYERS.indexOf(file.split('/')[0]);
const isAmong = (file, places) => places.some((place) => file.startsWith(place));

const importsByFile = new Map();

function importsOf(file) {
  if (!importsByFile.has(file)) {
    const text = existsSync(join(SOURCE, file)) ? readFileSync(join(SOURCE, file), 'utf8') : '';
    const names = ts.preProcessFile(text).importedFiles.map(({ fileName }) => fileName);
    importsByFile.set(
      file,
      names.filter((name) => name.startsWith('.')).map((name) => resolve(file, name)),
    );
  }
  return importsByFile.get(file);
}

/** The chain of imports, of types too, that leads from one file to another. */
function chainBetween(from, to, seen = new Set()) {
  if (from === to) return [to];
  if (seen.has(from)) return undefined;
  seen.add(from);
  for (const next of importsOf(from)) {
    const rest = chainBetween(next, to, seen);
    if (rest) return [from, ...rest];
  }
  return undefined;
}

function libraryProblem(file, specifier) {
  const name = Object.keys(LIBRARIES).find((each) =>
    [specifier, `node:${specifier}`].some((spelled) => `${spelled}/`.startsWith(`${each}/`)),
  );
  return name && !isAmong(file, LIBRARIES[name]) ? `${file} may not use ${name}.` : undefined;
}

function fileProblem(file, target, typesOnly) {
  if (target === '../package.json') return undefined;
  if (layerOf(target) < layerOf(file)) return `${target} is not below ${file}.`;
  const [entry] = Object.keys(PRIVATE)
    .filter((place) => target.startsWith(place))
    .sort((a, b) => b.length - a.length);
  if (entry && !typesOnly && !isAmong(file, PRIVATE[entry]))
    return `${target} is private to ${PRIVATE[entry].join(' and ')}.`;
  const cycle = chainBetween(target, file);
  return cycle && `This import makes a cycle: ${[file, ...cycle].join(' > ')}.`;
}

export const imports = {
  create(context) {
    const file = relative(SOURCE, context.filename);
    const check = (node, source) => {
      const specifier = source?.value;
      const typesOnly = (node.importKind ?? node.exportKind) === 'type' || node.type === 'TSImportType';
      let message;
      if (typeof specifier !== 'string') message = 'Name the module with a plain string, so that it can be checked.';
      else if (/^[./]/.test(specifier)) message = fileProblem(file, resolve(file, specifier), typesOnly);
      else message = libraryProblem(file, specifier);
      if (message) context.report({ node, message });
    };
    return {
      Program(node) {
        if (layerOf(file) < 0) context.report({ node, message: 'Give this folder its place in LAYERS.' });
      },
      'ImportDeclaration, ImportExpression, TSImportType, ExportNamedDeclaration, ExportAllDeclaration'(node) {
        if (node.source) check(node, node.source);
      },
      'CallExpression:matches([callee.name="require"], [callee.property.name="getBuiltinModule"])'(node) {
        check(node, node.arguments[0]);
      },
    };
  },
};
