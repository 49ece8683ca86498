/** The process that holds a base model outside training. It starts when it is needed, and ends when it has been idle. */
import type { OnActivity } from '../../../core/base/activity.ts'
import { Failure } from '../../../core/base/errors.ts'
import { machineBytes } from '../../../core/base/processes.ts'
import { cardsFor, freeBytesOf, readGpus } from '../../../core/compute/setup/gpus.ts'
import type { ModelSource } from '../../../core/contracts/index.ts'
import type { HostedPrecision } from '../../../core/models/backend.ts'
import { gigabytes } from '../../../core/models/weights/precision.ts'
import { SHARE_OF_FP32, weightFilesOf } from '../../../core/models/weights/sizes.ts'
import { Channel } from './channel.ts'
import { type Launch, startAlone } from './launch.ts'
import type { Outline } from './outline.ts'

/** After this it gives its memory back, for which a run may be waiting. */
const IDLE_MS = 5 * 60_000
/** For the cache and the activations. */
const SPARE = { least: 1e9, share: 0.25 }

export interface Running {
  launch: Launch
  channel: Channel
  outline: Outline
  spareBytes: number
}

const servers = new Map<string, Server>()

export class Server {
  private running?: Promise<Running>
  private timer?: NodeJS.Timeout
  private users = 0
  /** Those of the users whose errors someone sees. */
  private watched = 0

  /** With `isOnCpu`, it leaves the GPUs alone. */
  constructor(
    private readonly source: ModelSource,
    private readonly precision: HostedPrecision,
    private readonly onActivity?: OnActivity,
    private readonly isOnCpu = false,
  ) {}

  /** Every adapter of one base shares it. */
  static of(source: ModelSource, precision: HostedPrecision, onActivity?: OnActivity): Server {
    const key = JSON.stringify([source.base, source.revision, precision])
    const server = servers.get(key) ?? new Server(source, precision, onActivity)
    servers.set(key, server)
    return server
  }

  /** Holds the process, which it starts if there is none, until `release` is called. */
  hold(background = false): Promise<Running> {
    clearTimeout(this.timer)
    this.users++
    if (!background) this.watched++
    if (this.running) return this.running
    const running = this.start()
    this.running = running
    const ended = running.then(
      ({ launch }) => launch.ended,
      () => undefined,
    )
    void ended.then((failure) => {
      if (this.running !== running) return
      this.running = undefined
      if (failure && this.watched === 0) this.onActivity?.({ text: failure.message, isNote: true })
    })
    return running
  }

  release(background = false): void {
    if (!background) this.watched--
    if (--this.users === 0) this.timer = setTimeout(() => void this.close(), IDLE_MS).unref()
  }

  async use<Result>(work: (running: Running) => Result | Promise<Result>): Promise<Result> {
    try {
      return await work(await this.hold())
    } finally {
      this.release()
    }
  }

  async close(): Promise<void> {
    const running = this.running?.catch(() => undefined)
    this.running = undefined
    await (await running)?.channel.close()
  }

  private async start(): Promise<Running> {
    const { source, precision, onActivity } = this
    const { base, revision } = source
    const weightBytes = (await weightFilesOf(source)).fp32Bytes * SHARE_OF_FP32[precision]
    const spareBytes = Math.max(SPARE.least, SPARE.share * weightBytes)
    const gpus = await this.place(weightBytes + spareBytes)
    const text = `Loading ${base} in ${precision} on ${gpus.length > 0 ? `GPU ${gpus.join(',')}` : 'the CPU'}`
    onActivity?.({ text, done: 0, total: 1 })
    const launch = startAlone(base, gpus)
    const channel = new Channel(launch)
    try {
      const order = { do: 'open', base, revision, precision, spareBytes, cards: gpus.length }
      return { launch, channel, spareBytes, outline: await channel.ask<Outline>(order) }
    } finally {
      onActivity?.({ text, done: 1, total: 1 })
    }
  }

  /** The GPUs to use, which are none on a machine that has none. */
  private async place(bytes: number): Promise<number[]> {
    let gpus = this.isOnCpu ? [] : await readGpus()
    const needs = `${this.source.base} needs about ${gigabytes(bytes)} in ${this.precision}`
    const smaller = this.precision === 'nf4' || this.isOnCpu ? 'a smaller model' : '--precision nf4'
    if (gpus.length === 0 && bytes > machineBytes())
      throw new Failure(`${needs}, and this machine has ${gigabytes(machineBytes())}. Try ${smaller}.`)
    if (gpus.length === 0) return []
    if (!cardsFor(bytes, gpus)) {
      await Promise.all([...servers.values()].map((other) => other.users === 0 && other.close()))
      gpus = await readGpus()
    }
    const cards = cardsFor(bytes, gpus)
    if (cards) return cards
    const most = gigabytes(Math.max(...gpus.map(freeBytesOf)))
    throw new Failure(`${needs}, and no GPU can spare more than ${most}. Wait for a run to end, or try ${smaller}.`)
  }
}
