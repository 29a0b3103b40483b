import { syncBuiltinESMExports } from 'node:module';
import { onTestFinished } from 'vitest';

/** Replaces a function of one of Node's modules, also for code that imports it by name. Returns what undoes that. */
export function replace<Module extends object>(module: Module, name: keyof Module, stand: unknown): () => void {
  const real = module[name];
  const install = (value: unknown): void => {
    Object.assign(module, { [name]: value });
    syncBuiltinESMExports();
  };
  const undo = (): void => {
    install(real);
  };
  install(stand);
  onTestFinished(undo);
  return undo;
}

export function systemError(code: string): Error {
  return Object.assign(new Error(code), { code });
}
