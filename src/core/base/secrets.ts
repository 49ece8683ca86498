/** The keys that this process knows of, so that whatever it reads, prints, stores or sends can be cleared of them. */
import { holdsKey, isKey } from './key-shapes.ts'

export const BLANK = '[key]'

/** Longest first, so that a key which starts with another leaves no tail. */
let spellings: string[] = []
let shortest = Infinity

export function keepSecret(value: string | undefined): void {
  const key = value?.trim() ?? ''
  if (spellings.includes(key) || !isKey(key)) return
  const inJson = JSON.stringify(key).slice(1, -1)
  const inHtml = key.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
  const inCsv = key.replaceAll('"', '""')
  const all = [...spellings, key, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(key), inHtml, inCsv]
  spellings = [...new Set(all)].sort((one, other) => other.length - one.length)
  shortest = Math.min(shortest, key.length)
}

/** Keeps the keys in the variables that usually hold one, and in those that are `named`. */
export function keepSecretVariables(named: (string | undefined)[] = []): void {
  for (const [name, value = ''] of Object.entries(process.env))
    if (named.includes(name) || holdsKey(name, value.trim())) keepSecret(value)
}

export function knownSecretsIn(text: string): string[] {
  return spellings.filter((spelling) => text.includes(spelling))
}

export function withoutSecrets(text: string): string {
  if (text.length < shortest) return text
  let rest = text
  for (const spelling of spellings) if (rest.includes(spelling)) rest = rest.replaceAll(spelling, BLANK)
  return rest
}

/** A value with the keys in its texts and names blanked, as a store would give it back. What holds none is not copied. */
export function asStored<Value>(value: Value): Value {
  return spellings.length === 0 ? value : (cleared(value) as Value)
}

function cleared(value: unknown): unknown {
  if (typeof value === 'string') return withoutSecrets(value)
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value
  if (Array.isArray(value)) {
    let copy: unknown[] | undefined
    for (let index = 0; index < value.length; index++) {
      const item = cleared(value[index])
      if (Object.is(item, value[index])) continue
      copy ??= [...value]
      copy[index] = item
    }
    return copy ?? value
  }
  const fields = value as Record<string, unknown>
  let changed: Map<string, unknown> | undefined
  for (const name in fields) {
    const field = cleared(fields[name])
    if (Object.is(field, fields[name]) && withoutSecrets(name) === name) continue
    changed ??= new Map(Object.entries(fields))
    changed.set(name, field)
  }
  return changed ? Object.fromEntries([...changed].map(([name, field]) => [withoutSecrets(name), field])) : value
}

/** Whether `stored` is `text`, but for keys that were known when it was stored and may not be now. */
export function isStoredAs(text: string, stored: string): boolean {
  if (text === stored) return true
  const [first, ...others] = stored.split(BLANK)
  const last = others.pop()
  if (last === undefined || !text.startsWith(first)) return false
  let end = first.length
  for (const piece of others) {
    const start = text.indexOf(piece, end + 1)
    if (start < 0) return false
    end = start + piece.length
  }
  return text.endsWith(last) && text.length - last.length > end
}
