import { readFileSync } from 'node:fs';
import type { SourceMap, SourceMapPayload, SourceMapping } from 'node:module';
import { basename } from 'node:path';
import { translateFramesWith } from '../model/stack.ts';

/**
 * Makes printed stacks name source files and lines in place of positions in the minified bundle, and leave out where
 * hopgate is installed. A map takes up to 30 MB, and Node itself reads `stack` of many ordinary errors. So `stack` keeps
 * the bundle's positions, and the map is loaded only when `formatStack` prints one.
 */
export function mapStacksToSources(bundle: string): void {
  const frameOf = (site: NodeJS.CallSite): string[] => {
    const file = site.getFileName();
    return file ? [`${shorten(file)}:${site.getLineNumber() ?? 1}:${site.getColumnNumber() ?? 1}`] : [];
  };
  Error.prepareStackTrace = (error, sites) =>
    [Error.prototype.toString.call(error), ...sites.flatMap(frameOf)].join('\n    at ');

  let map: SourceMap | undefined;
  translateFramesWith((frame) =>
    frame.replace(/(\S+):(\d+):(\d+)$/, (position, file: string, line: string, column: string) => {
      const entry: Partial<SourceMapping> | undefined =
        file === basename(bundle)
          ? (map ??= readMap(bundle))?.findEntry(Number(line) - 1, Number(column) - 1)
          : undefined;
      const { originalSource, originalLine = 0, originalColumn = 0 } = entry ?? {};
      return originalSource ? `${shorten(originalSource)}:${originalLine + 1}:${originalColumn + 1}` : position;
    }),
  );
}

/** A path from the package's root, or else only the file's name. */
function shorten(path: string): string {
  if (path.startsWith('node:')) return path;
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
