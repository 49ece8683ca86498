import { StringDecoder } from 'node:string_decoder'
import { LIMITS } from '../../core/base/limits.ts'

/** A key by name (`j`, `G`, `enter`, `ctrl+c`, `alt+f`), or `paste`. `text` is what it would put in a text box. */
export interface Key {
  name: string
  text?: string
  /** It came so long after its first byte that the byte was already given as Esc. */
  isLate?: boolean
  /** It is an arrow that most likely came from the mouse's wheel. */
  isWheel?: boolean
}

/** A terminal sends a notch of the wheel as the same arrow several times at once. */
export function withWheel(keys: Key[]): Key[] {
  const isWheel = keys.length > 1 && /^(up|down)$/.test(keys[0].name) && keys.every(({ name }) => name === keys[0].name)
  return isWheel ? keys.map((key) => ({ ...key, isWheel })) : keys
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

/** The keys that go by word with Alt or Ctrl. Any other means the same with a modifier as without. */
const BY_WORD = ['left', 'right', 'delete']

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they are about them
/** After Esc: a Linux console's function key, an old mouse report, or a terminal's answer to a query. */
const IGNORED = /^(?:\[\[[A-E]|\[M[^\x1b]{3}|[\]P_^X][ -~]*(?:\x07|\x1b\\))/
/** After Esc: CSI, which rxvt may end with `$`, or SS3. */
const SEQUENCE = /^(?:\[(\d+)\$(?![py])|\[([0-?]*)[ -/]*([@-~])|O([\d;]*)([@-~]))/
const UNFINISHED = /^(?:\[\[|\[M[^\x1b]{0,2}|\[[0-?]*[ -/]*|O[\d;]*|[\]P_^X][ -~]*\x1b?|\x1b)?$/
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: they are about them

/** Right after a lone Esc, these are the rest of a sequence or of a move by word, and no key of their own. */
const LATE_TAIL = /^(?:[bdf]$|\[[\dA-Z]|O[A-Z])/
const LATE_MILLISECONDS = 200

/**
 * Turns a terminal's bytes into keys. Over SSH several keys arrive in one chunk and one key in several,
 * so what may be the start of something longer is held until more comes or `flush` gives up on it.
 */
export class KeyDecoder {
  private readonly utf8 = new StringDecoder('utf8')
  private held = ''
  /** During a paste, its last few characters. Looking through all of it at each chunk would take quadratic time. */
  private pasteTail?: string
  private gaveUpOnEscapeAt = -Infinity

  push(chunk: Buffer): Key[] {
    const text = this.utf8.write(chunk)
    const isLate = performance.now() - this.gaveUpOnEscapeAt < LATE_MILLISECONDS && LATE_TAIL.test(text)
    this.gaveUpOnEscapeAt = -Infinity
    if (!isLate) return this.add(text)
    const [first = { name: 'unknown' }, ...rest] = this.add(ESCAPE + text)
    return [{ ...first, isLate }, ...rest]
  }

  flush(): Key[] {
    if (this.held === ESCAPE) this.gaveUpOnEscapeAt = performance.now()
    return this.drain(true)
  }

  /** How many milliseconds to wait before `flush`, if anything is held. A lone Esc is most likely the key itself. */
  get patience(): number | undefined {
    if (this.pasteTail !== undefined) return 5000
    if (this.held === '') return undefined
    return this.held === ESCAPE ? 50 : 500
  }

  private add(text: string): Key[] {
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
  const ignored = IGNORED.exec(rest)
  if (ignored) return { length: 1 + ignored[0].length }
  const isUnfinished = UNFINISHED.test(rest)
  if (isUnfinished && !final) return undefined
  const sequence = SEQUENCE.exec(rest)
  if (sequence) {
    const [whole, number, csi, csiEnd, ss3, ss3End] = sequence
    return { key: sequenceKey(number ?? csi ?? ss3, csiEnd ?? ss3End ?? '~'), length: 1 + whole.length }
  }
  if (isUnfinished && /^[[O]./.test(rest)) return { length: input.length }

  // Some terminals put Alt on an arrow by a second Esc.
  if (rest[0] === ESCAPE && /^[[O]/.test(rest[1] ?? '') && !rest.startsWith(PASTE_START)) {
    if (!final && PASTE_START.startsWith(rest)) return undefined
    const inner = readKey(rest, final)
    const name = inner?.key?.name ?? ''
    return inner && { key: BY_WORD.includes(name) ? { name: `alt+${name}` } : inner.key, length: 1 + inner.length }
  }
  const [second] = rest
  if (second === undefined || second === ESCAPE) return { key: { name: 'escape' }, length: 1 }
  return { key: { name: `alt+${plainKey(second).name}` }, length: 1 + second.length }
}

function sequenceKey(parameters: string, end: string): Key | undefined {
  const [number, modifiers = 1] = parameters.split(';').map(Number)
  const name = SEQUENCES[end === '~' ? `${number}~` : end]
  if (!name) return undefined
  // The code is 1 more than a mask, in which 1 is Shift, 2 is Alt, 4 is Ctrl and 8 is Meta.
  const mask = BY_WORD.includes(name) ? modifiers - 1 : 0
  return { name: mask & 0b1010 ? `alt+${name}` : mask & 0b100 ? `ctrl+${name}` : name }
}

function plainKey(character: string): Key {
  if (CONTROLS[character]) return { name: CONTROLS[character] }
  if (character < ' ') return { name: `ctrl+${String.fromCharCode(character.charCodeAt(0) + 96)}` }
  return { name: character, text: character }
}

/** No link holds back this many keys, and a terminal hands over a long paste in pieces of 1,024 or more. */
const MOST_TYPED_TOGETHER = 1000
const BREAKS: Record<string, string> = { enter: '\r', 'ctrl+j': '\n', tab: '\t' }

/** Finds what was pasted where the terminal does not mark it, so that its line ends send nothing. */
export class UnmarkedPastes {
  private isGoingOn = false

  /** The paste that starts at `start` among keys that arrived together, if one does, and where it ends. */
  find(keys: Key[], start: number): { key: Key; end: number } | undefined {
    let [text, end] = ['', start]
    for (; end < keys.length; end++) {
      const { name, text: character = BREAKS[name] } = keys[end]
      if (character === undefined || name === 'paste') break
      text += character
    }
    const hasInnerBreak = /[\r\n\t]/.test(text.slice(0, -1))
    if (!hasInnerBreak && text.length < (this.isGoingOn ? 2 : MOST_TYPED_TOGETHER)) return undefined
    this.isGoingOn = true
    return { key: { name: 'paste', text: text.replace(/\r\n?/g, '\n') }, end }
  }

  end(): void {
    this.isGoingOn = false
  }
}
