import { removeFolder, tempFolder } from './paths.ts';

/** Sets up what every test needs, and returns the function that cleans up. */
export default function setUpEnvironment(): () => void {
  // Node 20 parses these certificates at every start, which takes longer than a whole hopgate command.
  // Only the tests that install from the registry need them.
  if (process.env.NODE_EXTRA_CA_CERTS) process.env.HOPGATE_TEST_REGISTRY_CA = process.env.NODE_EXTRA_CA_CERTS;
  delete process.env.NODE_EXTRA_CA_CERTS;

  // The policy loader refuses files that the group can write, which is how some machines create them.
  process.umask(0o022);
  const folder = tempFolder();
  process.env.HOPGATE_TEST_FOLDER = folder;
  return () => {
    removeFolder(folder);
  };
}
