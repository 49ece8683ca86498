import { fstatSync, fsyncSync, readSync, type Stats, statSync, writeSync } from 'node:fs'
import { syncName, withFile, writing } from './files.ts'
import { withoutSecrets } from './secrets.ts'

const NEWLINE = 0x0a
/** Closes a line that a crash left unfinished, so that readers can tell it from a damaged one. */
const TORN = ' (torn)'
/** How each line starts in the files that several processes write. Within a string, the quotes would be escaped. */
const OPENING = '{"format":'
const LANDMARK_BYTES = 128
export const PIECE_BYTES = 2 ** 22
/** What is read in a few milliseconds, so that no key press has to wait for it. */
export const SLICE_BYTES = 2 ** 17

export function appendLine(file: string, value: unknown, options: { sync?: boolean } = {}): void {
  appendLines(file, [value], options)
}

/** Appends in a single write, so the lines of several processes do not mix. With `sync` they are on disk on return. */
export function appendLines(file: string, values: unknown[], { sync = false } = {}): void {
  const lines = withoutSecrets(values.map((value) => `${JSON.stringify(value)}\n`).join(''))
  writing(file, () =>
    withFile(file, 'a+', (descriptor) => {
      const { size } = fstatSync(descriptor)
      const isOpen = size > 0 && readBytes(descriptor, size - 1, size)[0] !== NEWLINE
      const bytes = Buffer.from(isOpen ? `${TORN}\n${lines}` : lines)
      // The rest of a short write is not sent after it, because another writer's line may have come between.
      if (writeSync(descriptor, bytes) < bytes.length) throw Object.assign(new Error('short write'), { code: 'ENOSPC' })
      if (sync) fsyncSync(descriptor)
      if (sync && size === 0) syncName(file)
    }),
  )
}

/** Overwrites some lines with spaces. Unlike a rewrite, that loses nothing which another process appends meanwhile. */
export function eraseLines<Line extends object>(file: string, isUnwanted: (line: Line) => boolean): void {
  const tail = new LineTail<Place>(file, (line, place) => isUnwanted(line as Line) && place)
  writing(file, () =>
    withFile(file, 'r+', (descriptor) => {
      // They are found first, since the tail would take a changed line for a new file.
      for (const { start, end } of [...tail.each()]) writeSync(descriptor, ' '.repeat(end - start - 1), start)
      fsyncSync(descriptor)
    }),
  )
}

/** A line's text without the space around it, and its bytes' place in the file. */
export interface Place {
  text: string
  start: number
  end: number
}

/** Follows a file of JSON objects, one a line, and reads each byte once. */
export class LineTail<Line extends object = object> {
  /** The damaged lines so far, by file and line. */
  problems: string[] = []
  /** Goes up when the file is found replaced or edited. That `read` gives all of its lines again. */
  generation = 0
  /** How much of the file the last `read` got through. */
  share = 1
  private offset = 0
  private line = 1
  private stamp = ''
  /** The last bytes read. While they stay where they were, the file has only grown. */
  private landmark: Buffer = Buffer.alloc(0)

  /** `accept` gives true to keep a line, or a value to keep in its place. For a damaged one it gives false, or the reason. */
  constructor(
    readonly file: string,
    private readonly accept: (value: object, place: Place) => Line | boolean | string = () => true,
  ) {}

  /** The file has changed since the last `read`. */
  get isBehind(): boolean {
    return stampOf(statSync(this.file, { throwIfNoEntry: false })) !== this.stamp
  }

  /** The complete lines that are new since the last call, or those in about the first `most` bytes of them. */
  read(most = Infinity): Line[] {
    const stats = statSync(this.file, { throwIfNoEntry: false })
    const stamp = stampOf(stats)
    if (stamp === this.stamp) return []
    if (!stats) this.restart()
    const size = stats?.size ?? 0
    const bytes = stats ? this.unread(size, most) : Buffer.alloc(0)
    const end = this.offset + bytes.length
    const values = this.parse(bytes)
    const isCut = bytes.length >= most && end < size
    this.share = isCut ? end / size : 1
    if (!isCut) this.stamp = stamp
    return values
  }

  /** Before the first `read`, leaves only so many bytes for it. The line that is cut counts as damaged. */
  skipToLast(bytes: number): void {
    this.offset = Math.max(0, (statSync(this.file, { throwIfNoEntry: false })?.size ?? 0) - bytes)
  }

  /** As `read`, for a file that may not fit in memory: it is read a piece at a time. */
  *each(pieceBytes = PIECE_BYTES): Generator<Line> {
    do yield* this.read(pieceBytes)
    while (this.share < 1)
  }

  private unread(size: number, most: number): Buffer {
    return withFile(this.file, 'r', (descriptor) => {
      if (!readBytes(descriptor, this.offset - this.landmark.length, this.offset).equals(this.landmark)) this.restart()
      for (let span = most; ; span *= 2) {
        const bytes = readBytes(descriptor, this.offset, Math.min(size, this.offset + span))
        if (bytes.length < span || bytes.includes(NEWLINE)) return bytes
      }
    })
  }

  private restart(): void {
    this.generation++
    this.problems = []
    this.offset = 0
    this.line = 1
    this.landmark = Buffer.alloc(0)
  }

  private parse(bytes: Buffer): Line[] {
    const values: Line[] = []
    let start = 0
    while (start < bytes.length) {
      const newline = bytes.indexOf(NEWLINE, start)
      const end = newline < 0 ? bytes.length : newline + 1
      const text = bytes.toString('utf8', start, end).trim()
      const value = objectIn(text, newline >= 0)
      // With no newline yet, it is still being written, unless it is whole and an editor dropped the newline.
      if (newline < 0 && !value) break
      const verdict = value && this.accept(value, { text, start: this.offset + start, end: this.offset + end })
      if (verdict === true) values.push(value as Line)
      else if (typeof verdict === 'object') values.push(verdict)
      else if (text && !isTorn(text))
        this.problems.push(`${this.file}:${this.line} ${verdict || 'is damaged'} and was left out.`)
      if (newline >= 0) this.line++
      start = end
    }
    if (start > 0) this.landmark = Buffer.from(bytes.subarray(Math.max(0, start - LANDMARK_BYTES), start))
    this.offset += start
    return values
  }
}

/** What a line holds, if anything. */
export function objectIn(text: string, isEnded = true): object | undefined {
  if (isTorn(text)) return parseObject(text.slice(0, -TORN.length))
  return parseObject(text) ?? (isEnded ? afterFragment(text) : undefined)
}

function isTorn(text: string): boolean {
  return text.endsWith(TORN) || text === TORN.trim()
}

/** A writer can die in mid-line just after another has looked at the end of the file, whose line then follows on. */
function afterFragment(text: string): object | undefined {
  const start = text.lastIndexOf(OPENING)
  // Two whole lines that have run together are damage: the first was no fragment, and may have been an undo.
  return start > 0 && !parseObject(text.slice(0, start)) ? parseObject(text.slice(start)) : undefined
}

function stampOf(stats?: Stats): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : ''
}

function parseObject(text: string): object | undefined {
  try {
    return text.startsWith('{') ? JSON.parse(text) : undefined
  } catch {
    return undefined
  }
}

export function readBytes(descriptor: number, start: number, end: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, end - start))
  return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start))
}
