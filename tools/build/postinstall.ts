// Bundled as dist/postinstall.cjs, which npm runs after an install and for `npm rebuild`. A code cache fits only the
// version of Node that made it, which need not be the version that built the package.
import { join } from 'node:path';
import { makeCodeCaches } from './code-cache.ts';

void makeCodeCaches(join(__dirname, '..'));
