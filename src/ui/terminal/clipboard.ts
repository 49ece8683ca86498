/** Copies by OSC 52, which reaches the clipboard of the machine that the user sits at, however far away that is. */
import { execFile } from 'node:child_process'

const ESCAPE = '\x1b'
const END_STRING = `${ESCAPE}\\`
/** GNU screen passes on only short strings, and the terminal joins them again. */
const SCREEN_PIECE = /.{1,76}/gs
const TMUX_PATIENCE_MS = 2000

function clipboardSequence(text: string, { TERM = '', TMUX, STY } = process.env): string {
  const sequence = `${ESCAPE}]52;c;${Buffer.from(text).toString('base64')}\x07`
  // tmux takes the one under `set-clipboard on`, and the other under `allow-passthrough on`.
  if (TMUX || TERM.startsWith('tmux')) return `${sequence}${ESCAPE}Ptmux;${ESCAPE}${sequence}${END_STRING}`
  if (STY || TERM.startsWith('screen')) return sequence.replace(SCREEN_PIECE, `${ESCAPE}P$&${END_STRING}`)
  return sequence
}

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
