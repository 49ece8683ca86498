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
  /\b([A-Za-z_][\w.-]{2,60})["']? {0,4}(?::[ \w]{0,12}=|[:=]) {0,4}(?:["']([^\s"'`${<]{8,500})["']|([\w+/=-]{16,500})$)/gm
const PASSWORD = /(password|passwd|secret)$/i

export function isSecretFile(path: string): boolean {
  return SECRET_FILES.some((pattern) => pattern.test(path))
}

/** Longest first, so that one inside another leaves no tail. */
export function secretsIn(text: string): string[] {
  const found = [
    ...knownSecretsIn(text),
    ...SHAPES.flatMap((shape) => Array.from(text.matchAll(shape), ([, key]) => key)),
  ]
  for (const [, name, quoted, bare] of text.matchAll(ASSIGNED)) {
    const [variable, value] = [name.replace(/([a-z])([A-Z])|[.-]/g, '$1_$2'), quoted ?? bare]
    const isSecret = PASSWORD.test(variable) || (holdsKey(variable, value) && isKey(value))
    if (isSecret && /\d/.test(value)) found.push(value)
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
