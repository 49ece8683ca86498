import { floats, integers, type NdArray, rowsOf } from '../../base/arrays.ts'
import { openEngine } from '../../compute/engines.ts'
import { HIDDEN, intoPacks, PACK_TOKENS, Pack } from '../forward/pack.ts'
import type { Adapter } from '../weights/adapter.ts'
import type { Network } from '../weights/network.ts'
import type { Next } from './choose-token.ts'
import { DeviceCache } from './device-cache.ts'
import { KvCache } from './kv-cache.ts'
import { type Pause, Prefixes } from './prefixes.ts'
import { stepOf } from './step.ts'

/** The first rows of a pack, which need not be read. */
type Known = { cache: KvCache; rows: number }
type Read = { cache: KvCache; next: Next[] }

/** Attention runs over the cache's whole capacity, so that grows a little at a time. */
const GROWTH = 24
/** Tokens of a prompt that are read at once. */
const PIECE = { least: 96, most: 2 * PACK_TOKENS }
/** In tokens. Room that is never written costs nothing. */
const ROOM_FOR_REPLY = 1024
const SCORES_AT_ONCE = 2 ** 21

/** A batch of sequences in a KV cache. Each call predicts the next token of each sequence. */
export class Decoder {
  private cache: KvCache
  private onDevice?: DeviceCache
  /** The tokens of each sequence that are cached. */
  private readonly sequences: number[][] = []
  /** The tokens whose logits can be asked for. A graph's input cannot be empty. */
  readonly watched = new Set([0])

  constructor(
    private readonly network: Network,
    private readonly adapter?: Adapter,
    private readonly prefixes = new Prefixes(),
  ) {
    this.cache = new KvCache(network.architecture, 0, 0)
  }

  private get lengths(): number[] {
    return this.sequences.map(({ length }) => length)
  }

  /** Adds sequences to the end of the batch. What one shares with a sequence already read is copied, not read again. */
  async add(prompts: { tokens: number[]; temperature: number }[]): Promise<Next[]> {
    this.onDevice?.drop()
    this.reserve(this.lengths.length + prompts.length, Math.max(...prompts.map(({ tokens }) => tokens.length)))
    const next: Next[] = []
    for (const group of intoPacks(prompts, ({ tokens }) => [tokens])) {
      const pack = new Pack()
      const texts = group.map(({ tokens }) => tokens)
      const temperatures = group.map(({ temperature }) => temperature)
      const known = this.recall(pack, texts)
      const paths = texts.map((tokens) => pack.add(tokens))
      const ends = paths.map((path) => path[path.length - 1])
      const read = await this.read(pack, known, ends, temperatures)
      next.push(...read.next)
      // A chat's one long prompt would otherwise be held twice.
      const isAlone = this.cache.slots === 1 && read.cache.capacity === texts[0].length
      if (isAlone) this.cache = read.cache
      for (const [index, path] of paths.entries()) {
        const slot = this.sequences.push([...texts[index]]) - 1
        for (const { start, count } of isAlone ? [] : runsOf(path))
          this.cache.write(read.cache.stored, [0, path[start]], [slot, start], count)
      }
    }
    return next
  }

  /** Appends one token to every sequence. */
  async advance(tokens: number[], temperatures: number[]): Promise<Next[]> {
    const { lengths } = this
    const count = lengths.length
    this.reserve(count, Math.max(...lengths) + 1)
    const { capacity } = this.cache
    const mask = new Float32Array(count * capacity).fill(HIDDEN)
    for (const [slot, length] of lengths.entries()) mask.fill(0, slot * capacity, slot * capacity + length)
    const axes = ['batch', 'tokens']
    const column = (values: number[]) => ({ shape: [count, 1], axes, data: Int32Array.from(values) })

    const engine = await openEngine()
    if (engine.holds) this.onDevice ??= new DeviceCache(engine)
    const onHost = this.cache.view(count)
    const outputs = await stepOf(this.network).run(this.adapter, {
      text: {
        tokens: column(tokens),
        positions: column(lengths),
        mask: { shape: [count, 1, 1, 1], axes: ['batch', null, 'tokens', 'tokens'], data: new Float32Array(count) },
      },
      past: {
        ...((await this.onDevice?.view(onHost)) ?? onHost),
        positions: pastPositions(count, capacity, (place) => place),
        mask: { shape: [count, 1, 1, capacity], axes: ['batch', null, 'tokens', 'past'], data: mask },
      },
      watched: integers('watched', [...this.watched]),
      picks: integers('picks', [...tokens.keys()]),
      temperatures: floats('picks', temperatures),
    })
    await this.onDevice?.append({ keys: outputs.keys, values: outputs.values }, lengths)
    for (let slot = 0; slot < count; slot++) {
      this.cache.write(outputs, [slot, 0], [slot, lengths[slot]], 1)
      this.sequences[slot].push(tokens[slot])
    }
    return this.nextOf(outputs)
  }

  /** Drops a sequence, or with `until` sets it aside for a prompt that goes on from it. The last one takes its slot. */
  remove(slot: number, until?: Pause): void {
    const { sequences } = this
    this.onDevice?.drop()
    if (until) {
      const { length } = sequences[slot]
      const cache = this.cache.slots === 1 ? this.cache : new KvCache(this.network.architecture, 1, length)
      if (cache !== this.cache) cache.write(this.cache.stored, [slot, 0], [0, 0], length)
      this.prefixes.keep({ tokens: sequences[slot], cache, slot: 0, until })
    }
    const last = sequences.pop() as number[]
    if (sequences.length === 0) this.cache = this.cache.resized(0, 0, [])
    if (slot === sequences.length) return
    this.cache.write(this.cache.stored, [sequences.length, 0], [slot, 0], last.length)
    sequences[slot] = last
  }

  /** Frees what lies on the device. */
  close(): void {
    this.onDevice?.drop()
  }

  private nextOf({ probs, logits }: Record<'probs' | 'logits', NdArray<Float32Array>>): Next[] {
    const [rows, watched] = [rowsOf(probs), [...this.watched]]
    return rowsOf(logits).map((own, row) => ({ probs: rows[row], logitOf: (token) => own[watched.indexOf(token)] }))
  }

  /** Starts an empty pack with what is known of the prompts, and returns the keys and values of those rows. */
  private recall(pack: Pack, prompts: number[][]): Known {
    const active = this.sequences.map((tokens, slot) => ({ tokens, cache: this.cache, slot }))
    const found = prompts.flatMap((tokens) => this.prefixes.longest(tokens, active, prompts) ?? [])
    const paths = found.map(({ tokens }) => pack.add(tokens))
    const known = new KvCache(this.network.architecture, 1, Math.max(1, pack.length))
    for (const [index, { cache, slot }] of found.entries()) {
      for (const { start, count } of runsOf(paths[index]))
        known.write(cache.stored, [slot, start], [0, paths[index][start]], count)
    }
    return { cache: known, rows: pack.length }
  }

  private reserve(slots: number, places: number): void {
    if (slots <= this.cache.slots && places <= this.cache.capacity) return
    this.onDevice?.drop()
    const capacity = Math.max(places, ...this.lengths) + GROWTH
    this.cache = this.cache.grown(Math.max(slots, this.cache.slots), capacity, this.lengths)
  }

  /** Small pieces skip most of the scores that the mask hides, and keep the rest in the processor's cache. */
  private async pieceOf({ length }: Pack, { rows }: Known): Promise<number> {
    const fitting = SCORES_AT_ONCE / (this.network.architecture.heads * length)
    const most = (await openEngine()).gpu ? PIECE.most : Math.min(PIECE.most, Math.max(PIECE.least, fitting))
    return Math.ceil((length - rows) / Math.ceil((length - rows) / most))
  }

  /** Reads a pack, a long one in pieces so that attention's memory stays bounded. `ends` are the rows to predict from. */
  private async read(pack: Pack, known: Known, ends: number[], temperatures: number[]): Promise<Read> {
    const piece = await this.pieceOf(pack, known)
    const next: Next[] = []
    let { cache } = known
    for (let start = known.rows; start < pack.length; start += piece) {
      const end = Math.min(start + piece, pack.length)
      const picks = ends.map((row) => (row >= start && row < end ? row - start : 0))
      const outputs = await stepOf(this.network).run(this.adapter, {
        text: pack.text(start, end),
        past: {
          ...cache.view(1),
          positions: pastPositions(1, cache.capacity, (row) => pack.positions[row]),
          mask: pack.pastMask(start, end, cache.capacity),
        },
        watched: integers('watched', [...this.watched]),
        picks: integers('picks', picks),
        temperatures: floats('picks', temperatures),
      })
      for (const [index, row] of this.nextOf(outputs).entries()) if (ends[index] >= start) next[index] = row
      cache = cache.grown(1, end, [start], (ROOM_FOR_REPLY + pack.length) / end)
      cache.write(outputs, [0, 0], [0, start], end - start)
    }
    return { cache, next }
  }
}

function pastPositions(count: number, capacity: number, positionAt: (place: number) => number): NdArray {
  const data = new Int32Array(count * capacity).map((_, index) => positionAt(index % capacity))
  return { shape: [count, capacity], axes: ['batch', 'past'], data }
}

/** The stretches of a list in which each number is one more than the last. */
function runsOf(path: number[]): { start: number; count: number }[] {
  const starts = [...path.keys()].filter((index) => path[index] !== path[index - 1] + 1)
  return starts.map((start, index) => ({ start, count: (starts[index + 1] ?? path.length) - start }))
}
