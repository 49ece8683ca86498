import { existsSync } from 'node:fs'
import { basename } from 'node:path'
import type { OnActivity } from '../../base/activity.ts'
import { batched } from '../../base/batched.ts'
import { codeOf } from '../../base/errors.ts'
import { hashOf } from '../../base/hash.ts'
import { ownCache } from '../../base/paths.ts'
import type { Embedder } from '../../contracts/index.ts'
import { LAYOUT, unlessUnusable, VectorStore } from './store.ts'
import { dot, unit } from './vectors.ts'

/** Vectors are saved this many at a time, so an interruption loses little and other processes can soon use them. */
const TEXTS_PER_BLOCK = 256
const PROBE = 'Which of the 12 ferries left the harbour before dawn, and why?'
/** The least cosine of one model's vectors for one text. Servers round differently from one batch to the next. */
const SAME_MODEL = 0.9999

/** `version` is whatever, besides the name, decides the vectors. */
interface Identity {
  name: string
  version: unknown
}

type Compute = (texts: string[]) => Promise<ArrayLike<number>[]>

/** Embeds through the user's cache, which all workspaces share. `compute` gets only the texts that are new. */
export function cachedEmbedding(
  model: Identity,
  compute: Compute,
  onActivity: OnActivity,
  doing = 'Embedding',
): Embedder['embed'] {
  const store = new VectorStore(folderOf(model))
  const pending = new Map<string, Promise<Float32Array>>()
  /** How many were done since nothing was last pending, and whether a bar shows it. */
  const progress = { done: 0, shown: false }
  let hasWarned = false

  function report(): void {
    onActivity({ text: `${doing} with ${model.name}`, done: progress.done, total: progress.done + pending.size })
  }

  function keep(texts: string[], vectors: Float32Array[]): void {
    try {
      store.add(texts, vectors)
    } catch (error) {
      if (!codeOf(error)) throw error
      const text = `Cannot keep embeddings in ${store.folder} (${codeOf(error)}). Make room, or set REINS_CACHE.`
      if (!hasWarned) onActivity({ text })
      hasWarned = true
    }
  }

  const embedInBlock = batched(async (texts: string[]) => {
    const found = store.find(texts)
    const missing = texts.filter((_, index) => !found[index])
    if (missing.length === 0) return found as Float32Array[]
    progress.shown ||= pending.size > 2 * TEXTS_PER_BLOCK
    if (progress.shown) report()
    const vectors = (await compute(missing)).map(unit)
    keep(missing, vectors)
    return found.map((vector) => vector ?? (vectors.shift() as Float32Array))
  }, TEXTS_PER_BLOCK)

  function settle(text: string): void {
    pending.delete(text)
    progress.done++
    if (pending.size > 0) return
    if (progress.shown) report()
    Object.assign(progress, { done: 0, shown: false })
  }

  return (text) => {
    const vector = pending.get(text) ?? embedInBlock(text).finally(() => settle(text))
    pending.set(text, vector)
    return vector
  }
}

/**
 * The same for a model whose name says nothing sure of it, as at an endpoint. One text is embedded anew, and the cache
 * used is the one that has the same vector for it.
 */
export function recognisedEmbedding(model: Identity, compute: Compute, onActivity: OnActivity): Embedder['embed'] {
  async function recognise(): Promise<Embedder['embed']> {
    const probe = unit((await compute([PROBE]))[0])
    for (let seen = 0; ; seen++) {
      const each = { ...model, version: [model.version, seen] }
      const store = new VectorStore(folderOf(each))
      const isNew = !existsSync(store.folder)
      if (isNew) unlessUnusable(() => store.add([PROBE], [probe]))
      const [known] = store.find([PROBE])
      const isSame = known?.length === probe.length && dot(known, probe) > SAME_MODEL
      if (isNew || isSame) return cachedEmbedding(each, compute, onActivity)
    }
  }

  let embedding: Promise<Embedder['embed']> | undefined
  return async (text) => {
    embedding ??= recognise().catch((error) => {
      embedding = undefined
      throw error
    })
    return (await embedding)(text)
  }
}

function folderOf(model: Identity): string {
  const name = basename(model.name).replace(/[^\w.-]/g, '-')
  return ownCache('embeddings', `v${LAYOUT}-${name}-${hashOf(model).slice(0, 16)}`)
}
