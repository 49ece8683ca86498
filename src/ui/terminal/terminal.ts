import { execFile } from 'node:child_process'
import { oneLine } from '../text/lines.ts'
import { forLocale } from './ascii.ts'
import { FrameStream, type Size } from './frames.ts'
import { type Key, KeyDecoder } from './keys.ts'
import { writeAsIs } from './output.ts'

/**
 * The alternate screen, no cursor, no wrapping at the margin, bracketed paste, and the wheel as arrows. Taking the
 * mouse itself would stop the user from selecting text. Most terminals have the last on anyway, so it is left on.
 */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[?1007h'
const LEAVE = '\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l'
const SUSPEND = 'ctrl+z'
const MAX_STRAY_OUTPUT = 20_000
/** Signals that came while another program had the terminal are delivered within this long of its end. */
const LATE_SIGNAL_MS = 200

export interface TerminalEvents {
  onKeys(keys: Key[]): void
  onResize(): void
  /** The terminal went away, or the process was asked to end. */
  onHangUp(): void
}

export interface Terminal {
  frames: FrameStream
  copy(text: string): void
  /** Rings, and shows a desktop notification in terminals that have them. Both reach the user over SSH. */
  notify(text: string): void
  /** Hands the terminal to another program for as long as `use` takes. */
  lend<T>(use: () => T): T
  /** Gives the terminal back as it was. It also happens by itself on an exit. */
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
  let takenBackAt = 0
  let chunks = 0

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
    // Ctrl-Z has to stop this process along with the other, or the shell would wait for ever.
    process.off('SIGTSTP', suspend)
    try {
      return use()
    } finally {
      process.on('SIGTSTP', suspend)
      takenBackAt = Date.now()
      stdin.setRawMode(true)
      write(ENTER)
      frames.forget()
    }
  }

  /** Stops the whole job, as the terminal would if it were not raw, and returns once the shell has brought it back. */
  function suspend(): void {
    if (process.platform === 'win32') return
    lend(() => process.kill(0, 'SIGTSTP'))
    // The window may have changed meanwhile, and only the foreground job is told.
    process.kill(process.pid, 'SIGWINCH')
    onResize()
  }

  function notify(text: string): void {
    send(`\x07${passedOn(`${ESCAPE}]9;Reins: ${oneLine(text)}\x07`)}`)
  }

  function deliver(keys: Key[]): void {
    onKeys(keys.filter(({ name }) => name !== SUSPEND))
    if (undo.length > 0 && keys.some(({ name }) => name === SUSPEND)) suspend()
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
    const arrived = ++chunks
    // If a slow frame made the timer late, the rest of the sequence may be waiting to be read.
    const giveUp = () => setImmediate(() => chunks === arrived && onKeys(decoder.flush()))
    if (decoder.patience) timer = setTimeout(giveUp, decoder.patience)
    deliver(keys)
  })
  listen(stdout, 'resize', () => {
    frames.forget()
    onResize()
  })
  listen(stdin, 'end', onHangUp)
  for (const signal of ['SIGHUP', 'SIGTERM']) listen(process, signal, onHangUp)
  // A Ctrl-C that was typed at the outside editor is not meant for Reins.
  for (const signal of ['SIGINT', 'SIGQUIT'])
    listen(process, signal, () => Date.now() - takenBackAt > LATE_SIGNAL_MS && onHangUp())
  listen(process, 'SIGTSTP', suspend)
  listen(process, 'exit', restore)
  return { frames, lend, restore, copy: (text) => copy(text, send), notify }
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

const ESCAPE = '\x1b'
const END_STRING = `${ESCAPE}\\`
/** GNU screen passes on only short strings, and the terminal joins them again. */
const SCREEN_PIECE = /.{1,76}/gs
const TMUX_PATIENCE_MS = 2000

function clipboardSequence(text: string): string {
  return passedOn(`${ESCAPE}]52;c;${Buffer.from(text).toString('base64')}\x07`)
}

/** A sequence for the user's own terminal, through tmux or screen if there is one. */
function passedOn(sequence: string, { TERM = '', TMUX, STY } = process.env): string {
  // tmux takes the one under `set-clipboard on`, and the other under `allow-passthrough on`.
  if (TMUX || TERM.startsWith('tmux')) return `${sequence}${ESCAPE}Ptmux;${ESCAPE}${sequence}${END_STRING}`
  if (STY || TERM.startsWith('screen')) return sequence.replace(SCREEN_PIECE, `${ESCAPE}P$&${END_STRING}`)
  return sequence
}

/** Copies by OSC 52, which reaches the clipboard of the machine that the user sits at, however far away that is. */
export function copy(text: string, send: (sequence: string) => void): void {
  if (!process.env.TMUX) {
    send(clipboardSequence(text))
    return
  }
  // As it comes, tmux drops a program's OSC 52, but sends its own when asked. Before 3.2 it cannot be asked.
  const tmux = execFile('tmux', ['load-buffer', '-w', '-'], { timeout: TMUX_PATIENCE_MS }, (error) => {
    if (error) send(clipboardSequence(text))
  })
  tmux.stdin?.on('error', () => {}).end(text)
}
