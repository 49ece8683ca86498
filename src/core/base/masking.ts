/** Keeps a project's secrets from models. Each stands as a mark of its own, so that an edited file gets them back. */
import { hashOf } from './hash.ts'
import { holdsKey, isKey } from './key-shapes.ts'
import { knownSecretsIn } from './secrets.ts'

const SECRET_FILES = [
  /(^|\/)(\.env(\.(?!(example|sample|template)$)[^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars)$/i,
  /(^|\/)(\.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)|kaggle\.json)$/,
  /(^|\/)(\.?(secrets?|credentials?|service[-_]?account|client_secret[^/]*)(\.(json|ya?ml|toml|ini|txt|csv))?)$/i,
  /(^|\/)\.(git|ssh|aws|gnupg|kube|docker|secrets)\//i,
  /\.(pem|key|p12|pfx|jks|keystore|tfvars|tfstate)$/i,
]
const SHAPES = [
  /\b((?:sk-|[sr]k_live_|hf_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|npm_|pypi-|AIza|AKIA)(?=[\w-]{0,40}\d)[\w-]{16,})/g,
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([\w\s+/=\\]{40,})/g,
  /:\/\/[^\s:/@'"]{1,64}:([^\s/@'"${<]{8,128})@/g,
]
const ASSIGNED =
  /\b([A-Za-z_][\w.-]{2,60})["']? {0,4}(?::[ \w]{0,12}=|[:=]) {0,4}(?:["']([^\s"'`${<][^\s"'`]{5,500})["']|([^\s"'`${<()[\]][^\s"'`()[\]]{5,500})["']?(?= *(?:#|\r?$)))/gm
const PASSWORD = /(password|passwd|secret|_pass|_pwd)$/i
/** What stands for a password in examples and tests, or names one. */
const STAND_IN = /pass|secret|example|change|your|xxx|\*\*\*|\{/i
/** Without quotes, these are code: a variable, a member or a type. */
const EXPRESSION = /^[A-Za-z_]+\d?(\.\w+)*[,;]?$/
/** A word with no digit has to be this long to be taken for a password. */
const LONG_WORD = 10

export function isSecretFile(path: string): boolean {
  return SECRET_FILES.some((pattern) => pattern.test(path))
}

/** Those that their shape gives away, wherever they stand. */
export function keysIn(text: string): string[] {
  return [...knownSecretsIn(text), ...SHAPES.flatMap((shape) => Array.from(text.matchAll(shape), ([, key]) => key))]
}

/** Longest first, so that one inside another leaves no tail. */
export function secretsIn(text: string): string[] {
  const found = keysIn(text)
  for (const { 0: whole, 1: name, 2: quoted, 3: bare } of text.matchAll(ASSIGNED)) {
    const [variable, value] = [name.replace(/([a-z])([A-Z])|[.-]/g, '$1_$2'), quoted ?? bare]
    // In `DB_PASSWORD=word` and `DB_PASSWORD: word`, a lower-case word is no variable.
    const isSetting = /^[A-Z\d_]+(=|: )[a-z]+$/.test(whole)
    if (bare && EXPRESSION.test(bare) && !isSetting && !/^[\w]{16,}\d$/.test(bare)) continue
    const hasDigit = /\d/.test(value)
    const isPassword = PASSWORD.test(variable) && (hasDigit || (value.length >= LONG_WORD && !STAND_IN.test(value)))
    if (isPassword || (hasDigit && holdsKey(variable, value) && isKey(value))) found.push(value)
  }
  return [...new Set(found)].sort((one, other) => other.length - one.length)
}

const markOf = (secret: string) => `[secret-${hashOf(secret).slice(0, 5)}]`

export function masked(text: string, secrets = secretsIn(text)): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, () => markOf(secret)), text)
}

/** `original` is the file that the text was made from. A mark gives nothing away in any other file. */
export function unmasked(text: string, original = ''): string {
  return secretsIn(original).reduce((rest, secret) => rest.replaceAll(markOf(secret), () => secret), text)
}
