import { ANYTHING, NO_ARGUMENTS, type Table, type Usage } from '../usage.ts';

const EXEC: Usage = {
  short: 'itTu:w:',
  long: 'interactive tty no-TTY user: workdir:',
  ordered: true,
  reader: 'container',
};

const COMPOSE: Usage = {
  short: 'f:p:',
  long: 'ansi: env-file: file: profile: project-directory: project-name:',
  // The file may not be a repository or an image to fetch, nor standard input, which could name one.
  values: {
    '-f --file': /^(?!github\.com\/)[^:]*\.(?:ya?ml|json)$/,
    '--env-file': /(?:^|[/.])env(?:\.[\w.-]{1,64})?$/,
  },
  commands: {
    config: { short: 'q', long: 'format: images no-interpolate no-normalize profiles quiet services volumes' },
    exec: EXEC,
    logs: { short: 'ftn:', long: 'follow index: no-color no-log-prefix since: tail: timestamps until:' },
    'images ls port ps top version': { short: 'aq', long: 'all filter: format: no-trunc quiet services short status:' },
    stats: { short: 'a', long: 'all format: no-stream' },
  },
};

/** `query` is the usage of the subcommands that only list or describe. */
function engine(query: Usage, logs: Usage): Table {
  return {
    'diff events history images info inspect port ps stats top': query,
    version: query,
    logs,
    exec: EXEC,
    container: { commands: { 'diff inspect list ls port ps stats top': query, logs, exec: EXEC } },
    image: { commands: { 'history inspect list ls': query } },
    'network volume': { commands: { 'inspect list ls': query } },
    system: { commands: { 'df events info': query } },
  };
}

/**
 * --kubeconfig, --server and --token are left out: they choose a program to run or a host to send the credential to.
 */
function kube(usage: Usage): Usage {
  return {
    ...usage,
    short: `n:${usage.short ?? ''}`,
    long: `context: namespace: request-timeout: ${usage.long ?? ''}`,
  };
}

const HELM: Usage = {
  short: 'aAdqn:o:',
  long: `all all-namespaces date deployed failed filter: kube-context: max: namespace: output: pending revision: short`,
};

export const CONTAINERS: Table = {
  crictl: {
    commands: {
      'images info inspect inspecti inspectp pods ps stats version': {
        words: '-a -q -o:',
        long: 'all name: output: state:',
      },
      logs: { words: '-f -p -t', long: 'follow previous since: tail: timestamps' },
    },
  },
  // docker takes -H and --config only before the subcommand. podman takes such options anywhere.
  docker: [
    {
      commands: {
        ...engine(ANYTHING, ANYTHING),
        compose: COMPOSE,
        context: { commands: { 'inspect ls show': ANYTHING } },
        node: { commands: { 'inspect ls ps': ANYTHING } },
        service: { commands: { 'inspect logs ls ps': ANYTHING } },
        // Before version 23 these take --kubeconfig, which chooses a program to run.
        stack: {
          commands: {
            'ls ps services': { short: 'qf:', long: 'filter: format: no-resolve no-trunc quiet', dashes: true },
          },
        },
        version: { short: 'f:', long: 'format:', maxOperands: 0 },
      },
    },
    { words: '-v', maxOperands: 0 },
  ],
  'docker-compose': COMPOSE,
  podman: {
    commands: engine(
      { short: 'aqsvf:', long: 'all filter: format: no-stream no-trunc quiet size' },
      { short: 'ft', long: 'follow since: tail: timestamps until:' },
    ),
  },
  helm: {
    short: 'n:',
    long: 'kube-context: namespace:',
    commands: {
      'history list ls status version': HELM,
      get: { commands: { 'all hooks manifest metadata notes values': HELM } },
      repo: { commands: { list: HELM } },
    },
  },
  kubectl: kube({
    commands: {
      'api-resources api-versions explain version': kube({
        short: 'o:',
        long: 'api-group: client namespaced:: output: recursive short',
      }),
      auth: kube({ commands: { 'can-i whoami': kube({ short: 'A', long: 'list' }) } }),
      'cluster-info': kube(NO_ARGUMENTS),
      config: {
        commands: { 'current-context get-clusters get-contexts view': { short: 'o:', long: 'minify output:' } },
      },
      'describe events get': kube({
        short: 'Awl:L:o:',
        long: `all-namespaces field-selector: for: ignore-not-found label-columns: no-headers output: selector:
          show-kind show-labels sort-by: template: types: watch watch-only`,
      }),
      exec: kube({ short: 'iqtc:', long: 'container: quiet stdin tty', reader: 'container' }),
      logs: kube({
        short: 'fpc:l:',
        long: `all-containers:: container: follow limit-bytes: max-log-requests: prefix:: previous:: selector: since:
          since-time: tail: timestamps::`,
      }),
      rollout: kube({ commands: { 'history status': kube({ short: 'w', long: 'revision: timeout: watch::' }) } }),
      top: kube({ short: 'Al:', long: 'all-namespaces containers no-headers selector: sort-by:' }),
      wait: kube({ short: 'Al:', long: 'all for: selector: timeout:' }),
    },
  }),
};
