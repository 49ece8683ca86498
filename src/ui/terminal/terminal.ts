import { forLocale } from './ascii.ts'
import { copy } from './clipboard.ts'
import { FrameStream, type Size } from './frames.ts'
import { type Key, KeyDecoder } from './keys.ts'
import { writeAsIs } from './output.ts'

/** The alternate screen, no cursor, no wrapping at the margin, bracketed paste. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h'
const LEAVE = '\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l'
const MAX_STRAY_OUTPUT = 20_000

export interface TerminalEvents {
  onKeys(keys: Key[]): void
  onResize(): void
  /** The terminal went away, or the process was asked to end. */
  onHangUp(): void
}

export interface Terminal {
  frames: FrameStream
  copy(text: string): void
  /** Hands the terminal to another program for as long as `use` takes. */
  lend<T>(use: () => T): T
  /** Gives the terminal back as it was. It also happens by itself on an exit or a crash. */
  restore(): void
}

export function terminalSize(): Size {
  return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 }
}

/** Takes over the whole terminal. */
export function openTerminal({ onKeys, onResize, onHangUp }: TerminalEvents): Terminal {
  const { stdin, stdout } = process
  const write = (text: string) => writeAsIs(stdout, text)
  const decoder = new KeyDecoder()
  const undo: (() => void)[] = []
  const send = (text: string) => undo.length > 0 && write(forLocale(text))
  const frames = new FrameStream(terminalSize, send)
  let timer: NodeJS.Timeout | undefined

  function listen(emitter: NodeJS.EventEmitter, event: string, listener: (chunk: Buffer) => void): void {
    emitter.on(event, listener)
    undo.push(() => emitter.off(event, listener))
  }

  function restore(): void {
    for (const step of undo.splice(0).reverse()) step()
  }

  function lend<T>(use: () => T): T {
    write(LEAVE)
    stdin.setRawMode(false)
    try {
      return use()
    } finally {
      stdin.setRawMode(true)
      write(ENTER)
      frames.forget()
    }
  }

  // These stay for good: after a hang-up, even restoring the terminal fails.
  stdin.on('error', onHangUp)
  stdout.on('error', onHangUp)

  undo.push(holdStrayOutput())
  stdin.setRawMode(true)
  write(ENTER)
  undo.push(() => {
    clearTimeout(timer)
    write(LEAVE)
    stdin.setRawMode(false)
    stdin.pause()
  })

  listen(stdin, 'data', (chunk) => {
    clearTimeout(timer)
    const keys = decoder.push(chunk)
    if (decoder.patience) timer = setTimeout(() => onKeys(decoder.flush()), decoder.patience)
    onKeys(keys)
  })
  listen(stdout, 'resize', () => {
    frames.forget()
    onResize()
  })
  listen(stdin, 'end', onHangUp)
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) listen(process, signal, onHangUp)
  // The monitor runs before Node prints the stack, which the alternate screen would swallow.
  for (const ending of ['exit', 'uncaughtExceptionMonitor']) listen(process, ending, restore)
  return { frames, lend, restore, copy: (text) => copy(text, send) }
}

/** Keeps what plugins and libraries print off the screen. The function that it returns prints it after all. */
function holdStrayOutput(): () => void {
  const { stdout, stderr } = process
  const originals = [stdout.write, stderr.write]
  let held = ''
  stdout.write = stderr.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
    held = (held + Buffer.from(chunk).toString()).slice(-MAX_STRAY_OUTPUT)
    const done = rest.at(-1)
    if (typeof done === 'function') process.nextTick(done)
    return true
  }
  return () => {
    ;[stdout.write, stderr.write] = originals
    if (held) stderr.write(held)
  }
}
