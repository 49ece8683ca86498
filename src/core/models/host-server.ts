/** The child's end of `hostedModels`. */
import type { Activity } from '../base/activity.ts'
import { connectToParent } from '../base/rpc.ts'
import { engineInUse, openEngine, selectEngine } from '../compute/engines.ts'
import { canBeGivenGpus, emptiestFirst, onlyOn, readGpus } from '../compute/setup/gpus.ts'
import type { Backend, ChatRequest, Classifier, ModelSource, Policy, Reply } from '../contracts/index.ts'
import type { Keep } from '../contracts/models.ts'
import { routeOf, selectBackends } from './backend.ts'
import { type Compute, inProcessModels } from './local-models.ts'
import { selectPrecision } from './weights/precision.ts'

export interface HostFunctions {
  load(source: ModelSource): Promise<Policy['revision']>
  reply(id: number, source: ModelSource, request: ChatRequest, isStreamed: boolean): Promise<Reply>
  cancel(id: number): void
  classifier(source: ModelSource): Promise<Pick<Classifier, 'labels' | 'exclusive'> & { ranks: boolean }>
  relevance(source: ModelSource, query: string, passage: string): Promise<number>
  logits(source: ModelSource, text: string, keep?: Keep): Promise<number[]>
  embedder(source: ModelSource): Promise<void>
  embed(source: ModelSource, method: 'embed' | 'embedQuery' | 'embedDocument', text: string): Promise<Float32Array>
  tokens(source: ModelSource, text: string, layer?: number): Promise<Float32Array[]>
}

export interface ParentFunctions {
  onActivity(activity: Activity): void
  onText(id: number, partial: Parameters<Required<ChatRequest>['onText']>[0]): void
}

/** CUDA would take card 0, whoever else is on it. It reads its variable once. */
async function keepToEmptiestCard(): Promise<void> {
  if (process.env.CUDA_VISIBLE_DEVICES !== undefined || !canBeGivenGpus(await engineInUse())) return
  const [emptiest] = emptiestFirst(await readGpus())
  if (emptiest) Object.assign(process.env, onlyOn([emptiest.index]))
}

export function serveModels({ engine, precision, backends, backend }: Compute, builtIn: Backend[]): void {
  const onActivity = (activity: Activity) => parent.notify('onActivity', activity)
  const models = inProcessModels(onActivity)
  const replying = new Map<number, AbortController>()
  const warm = new WeakSet<Policy>()
  let where = engine

  /** Also samples one token, so that the graph is compiled while the user is still typing. */
  async function load(source: ModelSource): Promise<Policy['revision']> {
    const report = (done: number) => onActivity({ text: `Loading ${source.name} on ${where}`, done, total: 2 })
    try {
      const route = await routeOf(source, onActivity)
      // A backend says what it loads, and has nothing to compile.
      if (route) return (await models.load(source)).revision
      await keepToEmptiestCard()
      await openEngine()
      report(0)
      const policy = await models.load(source)
      if (!warm.has(policy)) {
        report(1)
        // Reasoning would go on past the limit.
        const enough = new AbortController()
        await policy.reply?.({
          messages: [{ role: 'user', content: 'Hi' }],
          decoding: { temperature: 0, topP: 1, maxTokens: 1 },
          seed: 0,
          signal: enough.signal,
          onText: () => enough.abort(),
        })
        warm.add(policy)
      }
      return policy.revision
    } finally {
      report(2)
    }
  }

  const parent = connectToParent<ParentFunctions>({
    load,
    async reply(id, source, request, isStreamed) {
      const cancellation = new AbortController()
      replying.set(id, cancellation)
      try {
        return await ((await models.load(source)) as Required<Policy>).reply({
          ...request,
          signal: cancellation.signal,
          onText: isStreamed ? (partial) => parent.notify('onText', id, partial) : undefined,
        })
      } finally {
        replying.delete(id)
      }
    },
    cancel: (id) => replying.get(id)?.abort(),
    classifier: (source) =>
      models.classifier(source).then(({ labels, exclusive, relevance }) => ({ labels, exclusive, ranks: !!relevance })),
    relevance: async (source, query, passage) =>
      ((await models.classifier(source)) as Required<Classifier>).relevance(query, passage),
    logits: async (source, text, keep) => (await models.classifier(source)).logits(text, keep),
    embedder: async (source) => void (await models.embedder(source)),
    embed: async (source, method, text) => (await models.embedder(source))[method](text),
    tokens: async (source, text, layer) => (await models.embedder(source)).tokens(text, layer),
  } satisfies HostFunctions)
  selectPrecision(precision)
  selectBackends(
    builtIn.filter(({ name }) => backends.includes(name)),
    backend,
  )
  selectEngine(engine, { onChosen: (chosen) => (where = chosen), say: (text) => onActivity({ text }) })
}
