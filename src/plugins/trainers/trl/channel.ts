/** Orders to rank 0 and its answers, as lines of JSON on a Unix socket in a folder that is this user's alone. */
import { createServer, type Server, type Socket } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { Failure } from '../../../core/base/errors.ts'
import type { Launch } from './launch.ts'

/** The ranks get this long to leave in good order, which tells other hosts that nothing went wrong. */
const PARTING_MS = 20_000

export class Channel {
  private readonly server: Server
  private readonly waiting: { resolve(answer: never): void; reject(error: Error): void }[] = []
  private readonly unsent: string[] = []
  private socket?: Socket
  private failure?: Error

  constructor(private readonly launch: Launch) {
    this.server = createServer((socket) => this.accept(socket))
    this.server.on('error', ({ message }) => {
      this.failure = new Failure(`No socket can be made for TRL (${message}). Set TMPDIR to a short local path.`)
      launch.kill()
    })
    this.server.listen(join(launch.folder, 'channel'))
    void launch.ended.then((failure) => {
      this.failure ??= failure ?? new Failure('TRL ended before its work did.')
      this.server.close()
      for (const { reject } of this.waiting.splice(0)) reject(this.failure)
    })
  }

  get isIdle(): boolean {
    return this.waiting.length === 0
  }

  /** Answers come in the order of asking. */
  ask<Answer>(order: { do: string } & Record<string, unknown>): Promise<Answer> {
    if (this.failure) return Promise.reject(this.failure)
    const line = `${JSON.stringify(order)}\n`
    if (this.socket) this.socket.write(line)
    else this.unsent.push(line)
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }))
  }

  /** Resolves when no process is left. */
  async close(): Promise<void> {
    const isIdle = this.socket && this.isIdle
    this.socket?.end()
    const timer = setTimeout(() => this.launch.kill(), isIdle ? PARTING_MS : 0)
    await this.launch.ended
    clearTimeout(timer)
  }

  private accept(socket: Socket): void {
    if (this.socket) return void socket.destroy()
    this.socket = socket
    // If the socket breaks, the launch says why.
    createInterface({ input: socket })
      .on('error', () => {})
      .on('line', (line) => this.waiting.shift()?.resolve(JSON.parse(line) as never))
    socket.on('error', () => {}).write(this.unsent.splice(0).join(''))
  }
}
