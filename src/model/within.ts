/** The promise's outcome, or `late` once the time is up. The work behind the promise goes on. */
export function within<T>(milliseconds: number, promise: Promise<T>): Promise<T | 'late'> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, milliseconds, 'late');
    void promise.then(resolve, reject).finally(() => {
      clearTimeout(timer);
    });
  });
}
