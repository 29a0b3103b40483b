const UNIT_SECONDS = new Map(Object.entries({ s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 }));

/** The seconds in a duration such as 90s, 15m, 2h, 7d or 1w. Undefined for any other text. */
export function parseDuration(text: string): number | undefined {
  const unit = /^\d{1,9}[a-z]$/.test(text) ? UNIT_SECONDS.get(text.slice(-1)) : undefined;
  return unit === undefined ? undefined : parseInt(text) * unit;
}

/** The seconds in what `--for` takes: no zero, days or weeks. Undefined for any other text. */
export function parseGrantDuration(text: string): number | undefined {
  return /^[1-9]\d{0,6}[smh]$/.test(text) ? parseDuration(text) : undefined;
}

export function formatDuration(seconds: number): string {
  return seconds % 60 === 0 ? `${seconds / 60} min` : `${seconds} s`;
}
