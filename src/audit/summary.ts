/** A record as read. Anybody who can write the file decides what its members are. */
export type Fields = Readonly<Record<string, unknown>>;

export type Summary = Readonly<
  Record<'time' | 'requestId' | 'agent' | 'target' | 'event' | 'outcome' | 'remark' | 'what', string>
>;

function text(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

function words(...values: readonly unknown[]): string {
  return values
    .map(text)
    .filter((word) => word !== '')
    .join(' ');
}

/** A record as one row of a table. The texts are not yet safe to show. */
export function summaryOf(record: Fields): Summary {
  const { decision, observed, reasons, exitCode, approvers } = record;
  const code = decision !== 'allow' && Array.isArray(reasons) ? (reasons[0] as Fields | null | undefined)?.code : '';
  const by = Array.isArray(approvers) ? approvers.map(text).join(',') : text(record.approver);
  const { command, subsystem, script, operation, path, otherPath, ref } = record;
  return {
    time: text(record.time),
    requestId: text(record.requestId),
    agent: text(record.agent),
    target: text(record.target),
    event: text(record.event),
    outcome: text(
      decision ?? record.action ?? record.result ?? (exitCode === undefined ? '' : words('exit', exitCode)),
    ),
    remark: words(code, text(observed) && words('observed', observed), by && `by ${by}`),
    what:
      words(command, subsystem, script, operation, path, otherPath, ref) ||
      words(
        record.kind,
        record.approvalId,
        record.grantId,
        record.source,
        text(record.omitted) && words(record.omitted, 'records left out'),
      ),
  };
}
