/** Each is a key under `limits` in the policy. */
export const DEFAULT_LIMITS = {
  commandBytes: 128 * 1024,
  scriptBytes: 1024 * 1024,
  hops: 8,
  nesting: 64,
  judgeSeconds: 10,
  judgeBytes: 288 * 1024 * 1024,
  cpuSecondsPerMinute: 30,
  proxyCommandBytes: 32 * 1024,
  loginSeconds: 30,
  loginAttempts: 6,
  pendingLogins: 1024,
  connections: 4096,
  connectionsPerSource: 1024,
  channelsPerAgent: 1024,
  connectSeconds: 5,
  queueSeconds: 60,
  upstreamSeconds: 60,
  idleSeconds: 3600,
  sessionSeconds: 86_400,
  drainSeconds: 30,
  inputBytes: 16 * 1024 * 1024,
  inputPauseSeconds: 5,
  heldBytesPerAgent: 32 * 1024 * 1024,
  heldBytes: 96 * 1024 * 1024,
  waitingBytesPerAgent: 32 * 1024 * 1024,
  pendingPerAgent: 20,
  holdsPerAgent: 64,
  previewBytes: 1024 * 1024,
  previewSeconds: 3,
  keptBytesPerAgent: 32 * 1024 * 1024,
  undoSeconds: 3 * 86_400,
  grantSeconds: 8 * 3600,
  logBytes: 256 * 1024 * 1024,
  logSeconds: 600,
  backlogBytes: 32 * 1024 * 1024,
  recordingBytes: 256 * 1024 * 1024,
  recordingBytesPerAgent: 4 * 1024 ** 3,
  recordingTotalBytes: 32 * 1024 ** 3,
  packBytes: 512 * 1024 * 1024,
  inflatedBytes: 4 * 1024 ** 3,
  scratchBytes: 2 * 1024 ** 3,
  gitMemoryBytes: 224 * 1024 * 1024,
  refsPerPush: 256,
  pushesPerAgent: 16,
};

export type Limits = Readonly<typeof DEFAULT_LIMITS>;

/** The budgets of input that the policy leaves out grow with the longest input, so that one of those always fits. */
export function withDefaults(given: Partial<Limits> = {}): Limits {
  const { inputBytes, scriptBytes } = { ...DEFAULT_LIMITS, ...given };
  const twoInputs = 2 * Math.max(inputBytes, scriptBytes);
  const heldBytesPerAgent = given.heldBytesPerAgent ?? Math.max(DEFAULT_LIMITS.heldBytesPerAgent, twoInputs);
  return {
    ...DEFAULT_LIMITS,
    heldBytesPerAgent,
    heldBytes: Math.max(DEFAULT_LIMITS.heldBytes, 3 * heldBytesPerAgent),
    waitingBytesPerAgent: Math.max(DEFAULT_LIMITS.waitingBytesPerAgent, twoInputs),
    ...given,
  };
}
