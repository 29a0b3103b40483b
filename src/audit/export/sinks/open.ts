import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { Refusal } from '../../../model/reasons.ts';
import { messageOf } from '../../../model/text.ts';
import type { SinkSettings } from '../../../policy/policy.ts';
import { DIALECTS } from './dialects.ts';
import { httpTransport } from './http.ts';
import { fileTransport, stdoutTransport } from './local.ts';
import type { SinkTransport, Sink } from './transport.ts';
import { TcpTransport } from './tcp.ts';
import { UdpTransport } from './udp.ts';

function checkToken(text: string): void {
  if (!/^[ -~]+$/.test(text)) throw new Error('it must hold one line of ASCII');
}

/** Given a CA file without a certificate, Node would silently trust nobody. */
function checkCertificate(text: string): void {
  try {
    new X509Certificate(text);
  } catch {
    throw new Error('it holds no PEM certificate');
  }
}

function privateKeyOf(text: string): KeyObject {
  try {
    return createPrivateKey(text);
  } catch {
    throw new Error('it holds no PEM private key without a passphrase');
  }
}

function checkKey(key: string, cert = ''): void {
  if (!new X509Certificate(cert).checkPrivateKey(privateKeyOf(key)))
    throw new Error('it is not the key of the first certificate in certFile');
  // This throws for what OpenSSL will not use, such as a short key.
  createSecureContext({ cert, key });
}

/** Reads the sink's token, CA, certificate and key files. Throws a `policy-invalid` refusal if one is unusable. */
export function readSink(settings: SinkSettings): Sink {
  const read = (file: string | undefined, check: (text: string) => void): string | undefined => {
    if (file === undefined) return undefined;
    try {
      const text = readFileSync(file, 'utf8').trim();
      check(text);
      return text;
    } catch (error) {
      throw new Refusal('policy-invalid', `the sink ${settings.name} cannot use ${file}: ${messageOf(error)}`);
    }
  };
  const cert = read(settings.certFile, checkCertificate);
  const key = read(settings.keyFile, (text) => {
    checkKey(text, cert);
  });
  return {
    ...settings,
    token: read(settings.tokenFile, checkToken),
    ca: read(settings.caFile, checkCertificate),
    cert,
    key,
  };
}

/** Connects to nothing until there is something to send. */
export function openTransport(sink: Sink): SinkTransport {
  switch (sink.type) {
    case 'file':
      return fileTransport(sink);
    case 'stdout':
      return stdoutTransport(sink);
    case 'syslog':
      return sink.destination.startsWith('udp:') ? new UdpTransport(sink) : new TcpTransport(sink);
    default:
      return httpTransport(sink, DIALECTS[sink.type]);
  }
}
