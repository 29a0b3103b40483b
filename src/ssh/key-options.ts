/*
 * After a login, and before it answers a request for a session, OpenSSH's sshd lists the key's options in a debug
 * message (`auth_log_authopts` in its auth.c). It does not mention ForceCommand, or a certificate's `force-command`.
 */

/** hopgate's proxy says the same of every key: it takes each command for its own input, as a forced command does. */
export const FORCED_COMMAND_NOTICE = 'hopgate: key options: command';

export function tellsOfForcedCommand(debugMessage: string): boolean {
  return /: key options:(?: agent-forwarding)? command/.test(debugMessage);
}
