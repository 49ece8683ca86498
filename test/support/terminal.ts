import { setTimeout as sleep } from 'node:timers/promises'
import { type IPty, spawn } from '@lydell/node-pty'
import xterm from '@xterm/headless'
import { packagePath } from '../../src/core/base/package.ts'

export const KEYS = { enter: '\r', escape: '\x1b', up: '\x1b[A', down: '\x1b[B', right: '\x1b[C', ctrlC: '\x03' }

export const REINS = [process.execPath, packagePath('dist', 'reins.js')]

export function pasted(text: string): string {
  return `\x1b[200~${text}\x1b[201~`
}

export interface Launch {
  cwd: string
  /** What to run, if not Reins alone. */
  command?: string[]
  columns?: number
  rows?: number
  env?: Record<string, string>
  /** How many milliseconds `see` waits. */
  patience?: number
}

/** The built app in a real pseudo-terminal, with an emulator that keeps what a person would see. */
export class ReinsTerminal {
  readonly emulator: xterm.Terminal
  readonly exited: Promise<{ exitCode: number; signal?: number }>
  /** Everything that the app has sent. */
  output = ''
  /** What it last put on the clipboard. */
  clipboard?: string
  private readonly pty: IPty
  private readonly patience: number

  constructor({ cwd, command = REINS, columns = 80, rows = 24, env, patience = 30_000 }: Launch) {
    this.patience = patience
    this.emulator = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true })
    this.emulator.parser.registerOscHandler(52, (data) => {
      this.clipboard = Buffer.from(data.split(';')[1], 'base64').toString()
      return true
    })
    this.pty = spawn(command[0], command.slice(1), {
      name: 'xterm-256color',
      cols: columns,
      rows,
      cwd,
      env: { ...process.env, NO_COLOR: '', TMUX: '', STY: '', LC_ALL: 'C.UTF-8', ...env },
    })
    this.pty.onData((data) => {
      this.output += data
      this.emulator.write(data)
    })
    this.exited = new Promise((resolve) => this.pty.onExit((exit) => this.emulator.write('', () => resolve(exit))))
  }

  get pid(): number {
    return this.pty.pid
  }

  get lines(): string[] {
    const { buffer, rows } = this.emulator
    return Array.from(
      { length: rows },
      (_, row) => buffer.active.getLine(buffer.active.baseY + row)?.translateToString(true) ?? '',
    )
  }

  get screen(): string {
    return this.lines.join('\n')
  }

  /** Each stretch of text that is in reverse video. */
  get highlighted(): string[] {
    const { buffer, rows, cols } = this.emulator
    return Array.from({ length: rows }, (_, row) => {
      const line = buffer.active.getLine(buffer.active.baseY + row)
      const cells = Array.from({ length: cols }, (_, column) => line?.getCell(column))
      return cells.map((cell) => (cell?.isInverse() ? cell.getChars() : '\n')).join('')
    }).flatMap((row) => row.split('\n').flatMap((text) => text.trim() || []))
  }

  /** Sends keys, if there are any, and waits until the screen shows what is wanted. */
  async see(wanted: string | RegExp, keys = ''): Promise<string> {
    this.press(keys)
    for (const end = Date.now() + this.patience; Date.now() < end; await sleep(15)) {
      const { screen } = this
      // A frame can arrive in pieces.
      if (this.emulator.modes.synchronizedOutputMode) continue
      if (typeof wanted === 'string' ? screen.includes(wanted) : wanted.test(screen)) return screen
    }
    throw new Error(`The screen never showed ${wanted}:\n${this.screen}`)
  }

  /** As `see`, and then waits. Letters that come at once after a command are taken for a sentence. */
  async pause(wanted: string | RegExp, keys: string): Promise<void> {
    await this.see(wanted, keys)
    await sleep(800)
  }

  press(keys: string): void {
    if (keys) this.pty.write(keys)
  }

  resize(columns: number, rows: number): void {
    this.emulator.resize(columns, rows)
    this.pty.resize(columns, rows)
  }

  kill(signal: 'SIGHUP' | 'SIGTERM' | 'SIGKILL'): Promise<unknown> {
    this.pty.kill(signal)
    return this.exited
  }
}
