/** A Buffer cannot be frozen. */
export function freezeDeeply(value: unknown): void {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value) || ArrayBuffer.isView(value)) return;
  Object.values(Object.freeze(value)).forEach(freezeDeeply);
}
