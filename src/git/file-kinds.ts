// What its name or its bytes say about a file that is not mostly text.

const endingIn = (endings: string): RegExp => new RegExp(`\\.(?:${endings.replace(/\s+/g, '|')})$`, 'i');

/** The control characters that no text has. */
// eslint-disable-next-line no-control-regex
export const CONTROL = /[\0-\x08\x0e-\x1a]/;

/** An interpreter runs or reads these without the executable bit. */
export const SCRIPT_NAMES = [
  endingIn(`sh bash zsh ksh csh tcsh fish command run bat cmd ps1 psm1 psd1 vbs vbe wsf hta reg py pyw rb rake pl pm php
    phtml js mjs cjs jsx ts mts cts tsx lua tcl awk sed r groovy gradle sql mk cmake bats env yml yaml html htm svg`),
  /(?:^|\/)(?:(?:gnu)?makefile|(?:docker|container|jenkins|rake|gem|vagrant|just)file|configure|install|pkgbuild)$/i,
  /(?:^|\/)(?:\.[a-z_]*(?:rc|profile|login|logout|env)|(?:pre|post)(?:inst|rm))$/i,
  /(?:^|\/)(?:\.husky|\.githooks|hooks)\/[^/.]+$/i,
];

/** Windows runs these without the executable bit. */
export const PROGRAM_NAME = endingIn('exe com scr');

/** ELF, Mach-O and PE. With a NUL before the first line break, bash and dash refuse to run a file as a script. */
export const COMPILED = /^(?:\x7fELF|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba[\xbe\xbf]|MZ)[^\n]{0,60}\0/;

/** The text within these is their own metadata, which is of no use to an approver. */
export const MEDIA_NAME = endingIn(`png jpg jpeg gif webp avif heic bmp tif tiff ico icns psd ai xcf raw dng cr2 nef
  mp3 mp4 m4a mov mkv webm avi ogg opus flac wav ttf otf ttc eot woff woff2 pdf docx xlsx pptx odt ods odp
  zip gz tgz bz2 xz zst 7z rar jar whl o a so dylib dll class pyc wasm mo`);
