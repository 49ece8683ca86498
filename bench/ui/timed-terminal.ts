import { setTimeout as sleep } from 'node:timers/promises'
import { ReinsTerminal } from '../../test/support/terminal.ts'

/** The pause between keys when one is held, and when it is tapped. */
export const GAP_MS = { held: 30, tapped: 150 }
const PATIENCE_MS = 60_000

export interface Frame {
  ms: number
  bytes: number
}

/** A key, and what it brings to the screen. */
export type Press = [key: string, wanted: RegExp]

export class TimedTerminal extends ReinsTerminal {
  private readonly startedAt = performance.now()

  /** Presses keys, and resolves with the seconds from the start of the process until the screen shows `wanted`. */
  async secondsUntil(wanted: RegExp, keys = ''): Promise<number> {
    this.press(keys)
    return ((await this.shown(wanted)) - this.startedAt) / 1000
  }

  /** Times each key until a whole frame shows what it should bring. */
  async time(presses: Press[], gap = GAP_MS.held): Promise<Frame[]> {
    const frames: Frame[] = []
    for (const [key, wanted] of presses) {
      if (wanted.test(this.screen)) throw new Error(`${wanted} was on the screen already:\n${this.screen}`)
      this.output = ''
      const start = performance.now()
      this.press(key)
      frames.push({ ms: (await this.shown(wanted)) - start, bytes: Buffer.byteLength(this.output) })
      await sleep(gap)
    }
    return frames
  }

  async bytesIn(seconds: number): Promise<number> {
    this.output = ''
    await sleep(seconds * 1000)
    return Buffer.byteLength(this.output)
  }

  private shown(wanted: RegExp): Promise<number> {
    return new Promise((resolve, reject) => {
      const giveUp = () => reject(new Error(`The screen never showed ${wanted}:\n${this.screen}`))
      const timer = setTimeout(giveUp, PATIENCE_MS)
      const look = () => {
        const now = performance.now()
        if (this.emulator.modes.synchronizedOutputMode || !wanted.test(this.screen)) return
        clearTimeout(timer)
        listener.dispose()
        resolve(now)
      }
      const listener = this.emulator.onWriteParsed(look)
      look()
    })
  }
}
