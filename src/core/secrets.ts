/** The keys that this process knows of, so that whatever it prints or stores can be cleared of them. */

/** Shorter ones are stand-ins such as `ollama` or `EMPTY`, which ordinary text may hold. */
const SHORTEST_KEY = 16
const KEY_VARIABLE = /_API_KEY$|^HF_TOKEN$/

const spellings = new Set<string>()

export function keepSecret(value: string | undefined): void {
  const key = value?.trim() ?? ''
  if (key.length < SHORTEST_KEY) return
  const inJson = JSON.stringify(key).slice(1, -1)
  for (const spelling of [key, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(key)]) spellings.add(spelling)
}

/** Keeps the keys in the variables that usually hold one, and in those that are `named`. */
export function keepSecretVariables(named: (string | undefined)[] = []): void {
  for (const name of Object.keys(process.env))
    if (KEY_VARIABLE.test(name) || named.includes(name)) keepSecret(process.env[name])
}

export function withoutSecrets(text: string): string {
  let rest = text
  for (const spelling of spellings) rest = rest.replaceAll(spelling, '[key]')
  return rest
}
