import { readFileSync } from 'node:fs';
import { descendantsOf, unlessGone } from '../../soak/gauge.ts';

const SAMPLE_MS = 20;

const read = (pid: number, name: string): string =>
  unlessGone(() => readFileSync(`/proc/${pid}/${name}`, 'utf8')) ?? '';
const peakOf = (pid: number): number => Number(/VmHWM:\s+(\d+)/.exec(read(pid, 'status'))?.[1] ?? 0) * 1024;

/**
 * Watches a process and its descendants. The kernel keeps each one's peak, and the figure is the highest sum of the
 * peaks of those that were alive together. Returns the function that ends the watch and gives the bytes.
 */
export function watchMemory(pid: number): () => number {
  const own = read(pid, 'cmdline');
  let most = 0;
  const sample = (): void => {
    // Between fork and exec, a child shows its parent's memory.
    const children = descendantsOf(pid).filter((child) => read(child, 'cmdline') !== own);
    most = Math.max(
      most,
      [pid, ...children].map(peakOf).reduce((sum, bytes) => sum + bytes),
    );
  };
  const timer = setInterval(sample, SAMPLE_MS).unref();
  return () => {
    clearInterval(timer);
    sample();
    return most;
  };
}
