/** From sysexits.h. Never 255, which ssh clients read as a broken connection. */
export const EXIT = {
  ok: 0,
  usage: 64,
  unreachable: 69,
  /** Not 77, which promises that nothing ran. */
  crashed: 70,
  unrecorded: 74,
  waiting: 75,
  denied: 77,
  badPolicy: 78,
} as const;
