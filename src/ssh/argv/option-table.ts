/** The flags and -o keys of OpenSSH 9.2 to 10.5, with the risk of each. An option that is missing here is refused. */

/** Why an option is off the allowlist. Each text completes a sentence that starts with the option. */
export const RISKS = {
  redirects: 'can send the session or its command somewhere other than the command line shows',
  'loads-config': 'loads configuration that cannot be checked',
  'runs-local-code': "runs a program of the caller's choosing",
  multiplexes: 'shares a connection, which may lead to any host',
  forwards: 'opens or widens a forwarding',
  credentials: 'changes which credentials are used or what is passed on',
  'weakens-host-check': "weakens the check of the host's key",
  'writes-files': 'writes local files',
  obsolete: 'is obsolete',
} as const;

export type Risk = keyof typeof RISKS;

/**
 * With an option of these risks, the ssh guard would judge something other than what runs, so no policy can allow it.
 */
export const NEVER_ALLOWED: readonly Risk[] = ['redirects', 'loads-config', 'runs-local-code', 'multiplexes'];

/** ssh's getopt string. -P takes a value from 9.4 on; it is refused either way. */
export const SSH_FLAGS = '1246ACGKMNPTVXYZafgknqstvxyB:D:E:F:I:J:L:O:Q:R:S:W:b:c:e:i:l:m:o:p:w:';

/** Allowed with any value. Users and ports are checked against the targets. */
export const SAFE = `
  -4 -6 -a -C -c -f -G -k -l -m -N -n -p -Q -q -s -T -t -V -v -x -y
  AddressFamily BatchMode ChannelTimeout CheckHostIP Ciphers Compression ConnectionAttempts ConnectTimeout
  ExitOnForwardFailure FingerprintHash ForkAfterAuthentication HashKnownHosts IgnoreUnknown IPQoS
  KbdInteractiveAuthentication KbdInteractiveDevices LogLevel LogVerbose MACs NumberOfPasswordPrompts
  ObscureKeystrokeTiming PasswordAuthentication Port PreferredAuthentications PubkeyAcceptedAlgorithms
  RefuseConnection RekeyLimit RequestTTY ServerAliveCountMax ServerAliveInterval SessionType StdinNull
  SyslogFacility TCPKeepAlive User VisualHostKey WarnWeakCrypto`;

/** `Key=a,b` is allowed with those values only. `true` counts as `yes`, and `false` as `no`. */
export const RISKY: readonly (readonly [Risk, string])[] = [
  [
    'redirects',
    `-B -b -J BindAddress BindInterface CanonicalDomains CanonicalizeFallbackLocal CanonicalizeHostname
     CanonicalizeMaxDots CanonicalizePermittedCNAMEs Hostname ProxyJump ProxyUseFdpass RemoteCommand=none`,
  ],
  ['loads-config', '-F -P Host Include Match Tag'],
  [
    'runs-local-code',
    `-I KnownHostsCommand LocalCommand PermitLocalCommand=no PKCS11Provider ProxyCommand SecurityKeyProvider
     XAuthLocation`,
  ],
  ['multiplexes', '-M -O -S ControlMaster=no ControlPath=none ControlPersist=no'],
  [
    'forwards',
    `-D -e=none -g -L -R -W -w -X -Y ClearAllForwardings=yes DynamicForward EnableEscapeCommandline=no EscapeChar=none
     ForwardX11=no ForwardX11Timeout ForwardX11Trusted=no GatewayPorts=no LocalForward PermitRemoteOpen RemoteForward
     StreamLocalBindMask Tunnel=no TunnelDevice`,
  ],
  [
    'credentials',
    `-A -i -K -Z AddKeysToAgent=no CertificateFile EnableSSHKeysign ForwardAgent=no GSSAPIAuthentication=no
     GSSAPIClientIdentity GSSAPIDelegateCredentials=no GSSAPIRenewalForcesRekey HostbasedAcceptedAlgorithms
     HostbasedAuthentication=no IdentitiesOnly=yes IdentityAgent IdentityFile PubkeyAuthentication=yes,no,host-bound
     SendEnv=LANG,LC_*,GIT_PROTOCOL,HOPGATE_REASON SetEnv VersionAddendum`,
  ],
  [
    'weakens-host-check',
    `CASignatureAlgorithms GlobalKnownHostsFile GSSAPIKexAlgorithms GSSAPIKeyExchange GSSAPIServerIdentity
     GSSAPITrustDNS HostKeyAlgorithms HostKeyAlias KexAlgorithms NoHostAuthenticationForLocalhost=no RequiredRSASize
     RevokedHostKeys StrictHostKeyChecking=yes,ask,accept-new UserKnownHostsFile VerifyHostKeyDNS=no`,
  ],
  ['writes-files', '-E StreamLocalBindUnlink UpdateHostKeys=no'],
  [
    'obsolete',
    `-1 -2 AFSTokenPassing Cipher CompressionLevel FallBackToRsh GlobalKnownHostsFile2 KerberosAuthentication
     KerberosTGTPassing Protocol RhostsAuthentication RhostsRSAAuthentication RSAAuthentication UseBlacklistedKeys
     UsePrivilegedPort UserKnownHostsFile2 UseRoaming UseRsh`,
  ],
];

/** Old names that still work. */
export const ALIASES = `
  ChallengeResponseAuthentication=KbdInteractiveAuthentication DSAAuthentication=PubkeyAuthentication
  HostbasedKeyTypes=HostbasedAcceptedAlgorithms IdentityFile2=IdentityFile KeepAlive=TCPKeepAlive
  ProtocolKeepAlives=ServerAliveInterval PubkeyAcceptedKeyTypes=PubkeyAcceptedAlgorithms
  SetupTimeOut=ServerAliveInterval SkeyAuthentication=KbdInteractiveAuthentication SmartcardDevice=PKCS11Provider
  TISAuthentication=KbdInteractiveAuthentication`;

/**
 * The -o key that each flag sets. A flag without a value also lists the values that it can give the key. -K, -Y and -w
 * are left out because each sets two keys: a policy names them as flags.
 */
export const FLAG_SETTINGS = `
  -4=AddressFamily=inet -6=AddressFamily=inet6 -A=ForwardAgent=yes -a=ForwardAgent=no -B=BindInterface -b=BindAddress
  -C=Compression=yes -c=Ciphers -D=DynamicForward -e=EscapeChar -f=ForkAfterAuthentication=yes -g=GatewayPorts=yes
  -I=PKCS11Provider -i=IdentityFile -J=ProxyJump -k=GSSAPIDelegateCredentials=no -L=LocalForward -l=User
  -M=ControlMaster=yes,ask -m=MACs -N=SessionType=none -n=StdinNull=yes -p=Port -q=LogLevel=quiet,silent
  -R=RemoteForward -S=ControlPath -s=SessionType=subsystem -T=RequestTTY=no -t=RequestTTY=yes,force
  -v=LogLevel=debug,debug1,debug2,debug3 -X=ForwardX11=yes -x=ForwardX11=no`;
