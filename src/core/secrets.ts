/** The keys that this process knows of, so that whatever it prints or stores can be cleared of them. */

/** Shorter ones are stand-ins such as `ollama` or `EMPTY`, which ordinary text may hold. */
const SHORTEST_KEY = 16
/** So are phrases such as `sk-no-key-required` and `YOUR_API_KEY_HERE`, which manuals and the code in datasets are full of. */
const STAND_IN = /^(?=\D*$).*(no[-_ ]?key|not[-_ ]?(needed|required|used)|your[-_ ].*(key|token)|placeholder|dummy)/i
const KEY_VARIABLE = /_API_KEY$|^HF_TOKEN$/

const spellings = new Set<string>()

export function keepSecret(value: string | undefined): void {
  const key = value?.trim() ?? ''
  if (key.length < SHORTEST_KEY || STAND_IN.test(key)) return
  const inJson = JSON.stringify(key).slice(1, -1)
  for (const spelling of [key, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(key)]) spellings.add(spelling)
}

/** Keeps the keys in the variables that usually hold one, and in those that are `named`. */
export function keepSecretVariables(named: (string | undefined)[] = []): void {
  for (const name of Object.keys(process.env))
    if (KEY_VARIABLE.test(name) || named.includes(name)) keepSecret(process.env[name])
}

/** A value as it would be read back from a store. It is the same object if it holds no key. */
export function asStored<Value extends object>(value: Value): Value {
  if (spellings.size === 0) return value
  const text = JSON.stringify(value)
  const cleared = withoutSecrets(text)
  return cleared === text ? value : JSON.parse(cleared)
}

export function withoutSecrets(text: string): string {
  let rest = text
  for (const spelling of spellings) rest = rest.replaceAll(spelling, '[key]')
  return rest
}
