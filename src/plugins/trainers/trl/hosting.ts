/** Models that Reins cannot run itself, for sessions, evaluations and rewards. */
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import type { OnActivity } from '../../../core/base/activity.ts'
import { mapValues } from '../../../core/base/arrays.ts'
import type { ModelSource } from '../../../core/contracts/index.ts'
import { writeSafetensors } from '../../../core/formats/safetensors.ts'
import { hostedPrecision, type Route } from '../../../core/models/backend.ts'
import { unforced } from '../../../core/models/forward/replies.ts'
import type { LanguageModel } from '../../../core/models/language-model.ts'
import type { Batch } from '../../../core/models/sampling/sampler.ts'
import { type Adapter, isReplacement, loraScaleOf } from '../../../core/models/weights/adapter.ts'
import { weightsFileIn } from '../../../core/store/runs/checkpoints.ts'
import { remoteBatch } from './batches.ts'
import type { Channel } from './channel.ts'
import { adapterIn, fetchModel, networkOf } from './outline.ts'
import { type Running, Server } from './server.ts'

const MAX_BATCH = 32
const REFILL = 8

const announced = new Set<string>()

export async function openHosted(
  { source, why }: Route,
  onActivity?: OnActivity,
  given?: Adapter,
): Promise<LanguageModel> {
  const tokenizer = (await fetchModel(source, onActivity)).with(source.options)
  const precision = await hostedPrecision(source)
  const text = `${why ? `${why}, so it` : source.base} runs on the trl backend, in ${precision}.`
  if (!announced.has(text)) onActivity?.({ text, isNote: true })
  announced.add(text)
  const server = Server.of(source, precision, onActivity)
  const { outline, spareBytes } = await server.use((running) => running)
  const { adapterPath } = source
  const adapter = given ?? (adapterPath ? adapterIn(adapterPath, networkOf(source, outline, tokenizer)) : undefined)
  const handOver = adapter && handing(adapter, adapterPath)
  const askIn =
    (running: Promise<Running> | Running): Channel['ask'] =>
    async (order) => {
      const { channel, launch } = await running
      return channel.ask({ ...order, adapter: handOver?.(launch.folder) })
    }
  const ask: Channel['ask'] = (order) => server.use((running) => askIn(running)(order))

  /** It keeps to one process, since another would know nothing of its sequences. */
  function open(background?: boolean): Batch {
    const running = server.hold(background)
    const batch = remoteBatch(askIn(running))
    return {
      ...batch,
      close() {
        batch.close()
        server.release(background)
      },
    }
  }

  return {
    tokenizer,
    architecture: { maxTokens: outline.maxTokens },
    revision: source.revision,
    batches: (background) => ({
      open: () => open(background),
      fitting: (length) => Math.min(MAX_BATCH, spareBytes / (2 * length * outline.tokenBytes)),
      refill: REFILL,
    }),
    async logProbs(rows, temperature = 1) {
      const read = await ask<number[][]>({ do: 'read', rows, temperature })
      return read.map((values, at) => unforced(values, rows[at].allowed))
    },
    scores: (rows) => ask({ do: 'score', rows: rows.map(({ tokens, start }) => tokens.slice(0, start)) }),
  }
}

/** Gives the adapter as a file for the process with this folder. A small one is copied, since its run may drop it. */
function handing(adapter: Adapter, checkpoint?: string): (folder: string) => { file: string; scale: number } {
  const scale = loraScaleOf(adapter)
  if (checkpoint && Object.keys(adapter.weights).some(isReplacement))
    return () => ({ file: weightsFileIn(checkpoint), scale })
  const weights = mapValues(adapter.weights, ({ shape, data }) => ({ shape, data }))
  const name = `${randomUUID()}.safetensors`
  let written: string | undefined
  return (folder) => {
    const file = join(folder, name)
    if (written !== file) writeSafetensors(file, weights)
    written = file
    return { file, scale }
  }
}

/** In fp32, since rounding to 16 bits would lose most of a small update. */
export async function mergeHosted(source: ModelSource, folder: string, onActivity?: OnActivity): Promise<void> {
  const tokenizer = await fetchModel(source, onActivity)
  const server = new Server(source, 'fp32', onActivity, true)
  const { adapterPath = '' } = source
  await server
    .use(({ channel, launch, outline }) => {
      const adapter = adapterIn(adapterPath, networkOf(source, outline, tokenizer))
      return channel.ask({ do: 'merge', folder, learned: handing(adapter, adapterPath)(launch.folder) })
    })
    .finally(() => server.close())
}
