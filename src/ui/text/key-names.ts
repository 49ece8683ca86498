/** How keys are written on the screen, with those that the config has rebound. */

const LABELS: Record<string, string> = {
  up: '↑',
  down: '↓',
  left: '←',
  right: '→',
  escape: 'Esc',
  pageup: 'PgUp',
  pagedown: 'PgDn',
  ' ': 'Space',
}

/** The user's own key, by the usual one. */
let bindings = new Map<string, string>()

export function bindKeys(own: Map<string, string>): void {
  bindings = own
}

/** The key that this one has been bound in place of. */
export function usualKey(pressed: string): string | undefined {
  return [...bindings].find(([, own]) => own === pressed)?.[0]
}

/** What to press for the command that usually has this key. */
export function keyLabel(usual: string): string {
  const name = bindings.get(usual) ?? usual
  const isNamed = /^((ctrl|alt|shift)\+.+|enter|tab|home|end|backspace|delete)$/.test(name)
  return LABELS[name] ?? (isNamed ? name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase()) : name)
}

/** For a sentence such as "Press n to start". */
export function withOwnKeys(text: string): string {
  return text.replace(/(?<=\b(?:[Pp]ress|then) )\S(?=[ .,])/g, (key) => (bindings.has(key) ? keyLabel(key) : key))
}
