/**
 * Attention over a whole pack would mostly compute scores that the mask then hides. So a pack is cut into tiles
 * of equal length, and each attends only over the rows that its own can see. Linear layers still get every row
 * at once.
 */

import type { NdArray } from '../../base/arrays.ts'
import { sharedLength } from '../../base/shared-length.ts'
import { openEngine } from '../../compute/engines.ts'
import type { Architecture } from '../architectures/architecture.ts'
import type { Sequence } from '../text/tokenizer.ts'
import type { Network } from '../weights/network.ts'
import { HIDDEN, type Pack } from './pack.ts'

/** Larger packs multiply hardly faster, and their activations take more memory. */
const TILED_TOKENS = 600
/** A GPU spends most of a small pack's time on starting kernels. */
const TILED_TOKENS_ON_GPU = 1600
const SHORTEST_TILE = 48
/** Fetching a row for a tile, and adding its gradient back, costs about as much as this many scores. */
const FETCH_COST = 24

/** A smaller pack spends much of its time on reading the weights. */
const LEAST_TOKENS = 160

/**
 * A backward pass holds no more than this of activations. Past it they are computed again, which takes 40% longer.
 * Fewer bits are chosen where memory is short.
 */
const MOST_HELD_BYTES = { fp32: 3.5e9, bf16: 1.7e9, int8: 1.7e9 }
/** About how many times its width a layer keeps for each token. */
const HELD_WIDTHS = 27

/** How many arrays of a layer's attention scores, and of logits, exist at once. */
const COPIES = 3

type Sized = Pick<Network, 'architecture' | 'precision'>

function mostHeldTokens({ architecture: { layers, width }, precision }: Sized): number {
  return MOST_HELD_BYTES[precision] / (4 * layers * width * HELD_WIDTHS)
}

/** For so many tokens, each of which attends over `seen` others. */
export function mustRecompute({ architecture, precision }: Sized, tokens: number, seen: number): boolean {
  return architecture.layers * layerBytes(architecture, tokens, seen) > MOST_HELD_BYTES[precision]
}

/** About the most that training on so many sequences of one length takes at once, beside the weights. */
export function peakBytes(architecture: Architecture, length: number, sequences: number): number {
  const { layers, width, vocabulary } = architecture
  const tokens = length * sequences
  return COPIES * layerBytes(architecture, tokens, length) + 4 * tokens * (layers * width + COPIES * vocabulary)
}

function layerBytes({ width, heads }: Architecture, tokens: number, seen: number): number {
  return 4 * tokens * (width * HELD_WIDTHS + heads * seen)
}

/** About how many tokens to put in a pack that is to be tiled. An example is never divided, so a pack can run over. */
export async function packLimit(network: Sized, sequences: Pick<Sequence, 'tokens'>[]): Promise<number> {
  const { gpu } = await openEngine()
  // Each pack reads a shared system prompt again, so a long one is spread over more examples.
  const shared = sequences.reduce(
    (least, { tokens }) => Math.min(least, sharedLength(tokens, sequences[0].tokens)),
    TILED_TOKENS / 2,
  )
  const wanted = gpu ? TILED_TOKENS_ON_GPU : TILED_TOKENS + 2 * shared
  const held = 0.8 * mostHeldTokens(network)
  return held < LEAST_TOKENS ? TILED_TOKENS : Math.min(wanted, held)
}

/** The pack as a model's input. Its rows keep their numbers; fewer rows of padding than there are tiles follow them. */
export function tiled(pack: Pack): Record<'tokens' | 'positions' | 'visible' | 'places' | 'mask', NdArray> {
  const counts = Array.from({ length: Math.max(1, Math.floor(pack.length / SHORTEST_TILE)) }, (_, index) => index + 1)
  const { tiles, length, width } = counts
    .map((count) => cut(pack, count))
    .reduce((best, other) => (other.cost < best.cost ? other : best))

  const visible = new Int32Array(tiles.length * width)
  const places = new Int32Array(tiles.length ** 2 * length).fill(width - 1)
  const mask = new Float32Array(tiles.length * length * width).fill(HIDDEN)
  for (const [tile, rows] of tiles.entries()) {
    visible.set(rows, tile * width)
    for (const [column, row] of rows.entries()) places[tile * tiles.length * length + row] = tile * width + column
    const columns = new Map(rows.map((row, column) => [row, column]))
    for (let row = tile * length; row < Math.min((tile + 1) * length, pack.length); row++) {
      for (let seen = row; seen >= 0; seen = pack.parents[seen]) mask[row * width + (columns.get(seen) as number)] = 0
    }
  }
  const padded = (values: number[]) => ({
    shape: [tiles.length, length],
    axes: ['batch', 'tokens'],
    data: new Int32Array(tiles.length * length).map((_, row) => values[row] ?? 0),
  })
  return {
    tokens: padded(pack.tokens),
    positions: padded(pack.positions),
    visible: { shape: [tiles.length, width], axes: ['batch', 'visible'], data: visible },
    places: { shape: [tiles.length, tiles.length, length], axes: ['batch', 'batch', 'tokens'], data: places },
    mask: { shape: [tiles.length, 1, length, width], axes: ['batch', null, 'tokens', 'visible'], data: mask },
  }
}

/** For each of `count` tiles, its rows and their ancestors. */
function cut(pack: Pack, count: number): { tiles: number[][]; length: number; width: number; cost: number } {
  const length = Math.ceil(pack.length / count)
  const tiles = Array.from({ length: count }, (_, tile) => {
    const rows = new Set<number>()
    for (let row = tile * length; row < Math.min((tile + 1) * length, pack.length); row++) {
      for (let seen = row; seen >= 0 && !rows.has(seen); seen = pack.parents[seen]) rows.add(seen)
    }
    return [...rows]
  })
  // The last column is always hidden, and so has no gradient.
  const width = Math.max(...tiles.map((rows) => rows.length)) + 1
  return { tiles, length, width, cost: count * width * (length + FETCH_COST) }
}
