import { StringDecoder } from 'node:string_decoder'
import { LIMITS } from '../../core/limits.ts'

/** A key by name (`j`, `G`, `enter`, `ctrl+c`), or `paste`. `text` is what it would put in a text box. */
export interface Key {
  name: string
  text?: string
}

const ESCAPE = '\x1b'
const PASTE_START = `${ESCAPE}[200~`
const PASTE_END = `${ESCAPE}[201~`

/** With CRLF for each newline, a paste is twice as long as its text. */
const MOST_HELD = 2 * (LIMITS.typedCharacters + PASTE_START.length)

const CONTROLS: Record<string, string> = {
  '\r': 'enter',
  '\t': 'tab',
  '\b': 'backspace',
  '\x7f': 'backspace',
}

/** What follows Esc in a sequence, without the `[` or `O` and without modifiers. */
const SEQUENCES: Record<string, string> = {
  A: 'up',
  B: 'down',
  C: 'right',
  D: 'left',
  H: 'home',
  F: 'end',
  Z: 'shift+tab',
  '1~': 'home',
  '7~': 'home',
  '4~': 'end',
  '8~': 'end',
  '3~': 'delete',
  '5~': 'pageup',
  '6~': 'pagedown',
}

const WITH_ALT: Record<string, string> = { '\r': 'alt+enter', '\x7f': 'ctrl+w' }

/**
 * Turns a terminal's bytes into keys. Over SSH several keys arrive in one chunk and one key in several,
 * so what may be the start of something longer is held until more comes or `flush` gives up on it.
 */
export class KeyDecoder {
  private readonly utf8 = new StringDecoder('utf8')
  private held = ''
  /** During a paste, its last few characters. Looking through all of it at each chunk would take quadratic time. */
  private pasteTail?: string

  push(chunk: Buffer): Key[] {
    const text = this.utf8.write(chunk)
    const recent = (this.pasteTail ?? '') + text
    // A paste this long will be refused, so no more of it is kept.
    const isFull = this.held.length > MOST_HELD
    if (this.pasteTail === undefined || recent.includes(PASTE_END)) {
      this.held += isFull ? recent : text
      return this.drain(false)
    }
    if (!isFull) this.held += text
    this.pasteTail = recent.slice(-PASTE_END.length)
    return []
  }

  flush(): Key[] {
    return this.drain(true)
  }

  /** How many milliseconds to wait before `flush`, if anything is held. A lone Esc is most likely the key itself. */
  get patience(): number | undefined {
    if (this.pasteTail !== undefined) return 5000
    if (this.held === '') return undefined
    return this.held === ESCAPE ? 50 : 500
  }

  private drain(final: boolean): Key[] {
    const keys: Key[] = []
    while (this.held !== '') {
      const next = readKey(this.held, final)
      if (!next) break
      if (next.key) keys.push(next.key)
      this.held = this.held.slice(next.length)
    }
    this.pasteTail = this.held.startsWith(PASTE_START) ? this.held.slice(-PASTE_END.length) : undefined
    return keys
  }
}

/** The first key of `input`, if it is complete. A sequence that means nothing here has a length and no key. */
function readKey(input: string, final: boolean): { key?: Key; length: number } | undefined {
  const [first] = input
  if (first !== ESCAPE) return { key: plainKey(first), length: first.length }

  if (input.startsWith(PASTE_START)) {
    const end = input.indexOf(PASTE_END)
    if (end < 0 && !final) return undefined
    const text = input.slice(PASTE_START.length, end < 0 ? undefined : end).replace(/\r\n?/g, '\n')
    return { key: { name: 'paste', text }, length: end < 0 ? input.length : end + PASTE_END.length }
  }

  const rest = input.slice(1)
  if (WITH_ALT[rest[0]]) return { key: { name: WITH_ALT[rest[0]] }, length: 2 }
  const sequence = /^(?:\[([0-?]*)[ -/]*([@-~])|O([A-Z]))/.exec(rest)
  if (sequence) {
    const [whole, parameters, last = sequence[3]] = sequence
    const name = SEQUENCES[last === '~' ? `${Number.parseInt(parameters, 10)}~` : last]
    return { key: name ? { name } : undefined, length: 1 + whole.length }
  }
  if (!final && /^(?:\[[0-?]*[ -/]*|O)?$/.test(rest)) return undefined
  return { key: { name: 'escape' }, length: 1 }
}

function plainKey(character: string): Key {
  if (CONTROLS[character]) return { name: CONTROLS[character] }
  if (character < ' ') return { name: `ctrl+${String.fromCharCode(character.charCodeAt(0) + 96)}` }
  return { name: character, text: character }
}
