import { readFileSync } from 'node:fs';
import type { SourceMap, SourceMapPayload, SourceMapping } from 'node:module';
import { basename } from 'node:path';

/**
 * Makes `error.stack` name source files and lines in place of positions in the minified bundle, and leave out where
 * hopgate is installed. V8 formats a stack only when it is read, so a run without a crash never loads the map, as it
 * would with Node's --enable-source-maps.
 */
export function mapStacksToSources(bundle: string): void {
  let map: SourceMap | undefined;
  const locate = (site: NodeJS.CallSite): string[] => {
    const [file, line, column] = [site.getFileName(), site.getLineNumber() ?? 1, site.getColumnNumber() ?? 1];
    if (!file) return [];
    if (file.startsWith('node:')) return [`${file}:${line}:${column}`];
    const entry: Partial<SourceMapping> | undefined =
      file === basename(bundle) ? (map ??= readMap(bundle))?.findEntry(line - 1, column - 1) : undefined;
    const { originalSource = file, originalLine = line - 1, originalColumn = column - 1 } = entry ?? {};
    return [`${shorten(originalSource)}:${originalLine + 1}:${originalColumn + 1}`];
  };
  Error.prepareStackTrace = (error, sites) =>
    [Error.prototype.toString.call(error), ...sites.flatMap(locate)].join('\n    at ');
}

/** A path from the package's root, or else only the file's name. */
function shorten(path: string): string {
  return /^.*\/(node_modules\/.*)/.exec(path)?.[1] ?? (path.startsWith('../') ? path.slice(3) : basename(path));
}

function readMap(bundle: string): SourceMap | undefined {
  try {
    const payload = JSON.parse(readFileSync(`${bundle}.map`, 'utf8')) as SourceMapPayload;
    return new (process.getBuiltinModule('node:module').SourceMap)(payload);
  } catch {
    return undefined;
  }
}
