/** A forward pass blocks its thread, so the TUI's local models live in a child process. This is the parent's end. */
import type { OnActivity } from '../base/activity.ts'
import { Child } from '../base/rpc.ts'
import type { ChatRequest, ModelSource, Reply } from '../contracts/index.ts'
import type { HostFunctions, ParentFunctions } from './host-server.ts'
import type { Compute, LocalModels } from './local-models.ts'

const SLOW_MS = 700

export function hostedModels(compute: Compute, onActivity: OnActivity): LocalModels {
  const streams = new Map<number, ChatRequest['onText']>()
  let child: Child<HostFunctions> | undefined
  let lastId = 0

  /** It starts with the first call, and again with the next if it has died. */
  function host(): Child<HostFunctions> {
    if (child?.isRunning) return child
    child = new Child({
      program: 'host',
      argument: JSON.stringify(compute),
      functions: { onActivity, onText: (id, partial) => streams.get(id)?.(partial) } satisfies ParentFunctions,
      whenDead: (cause) => `The model's process ${cause}. Try again, or choose a smaller model.`,
    })
    return child
  }

  async function reply(source: ModelSource, { signal, onText, ...request }: ChatRequest): Promise<Reply> {
    const id = ++lastId
    const cancel = () => child?.notify('cancel', id)
    const answer = host().call('reply', id, source, request, onText !== undefined)
    streams.set(id, onText)
    if (signal?.aborted) cancel()
    signal?.addEventListener('abort', cancel)
    return answer.finally(() => {
      streams.delete(id)
      signal?.removeEventListener('abort', cancel)
    })
  }

  return {
    async load(source) {
      // One that is already in memory is not worth a mention.
      const report = (done: number) => onActivity({ text: `Loading ${source.name}`, done, total: 1 })
      const slow = setTimeout(report, SLOW_MS, 0)
      const revision = await host()
        .call('load', source)
        .finally(() => {
          clearTimeout(slow)
          report(1)
        })
      return { name: source.name, revision, reply: (request) => reply(source, request) }
    },
    async classifier(source) {
      const { ranks, ...described } = await host().call('classifier', source)
      const relevance = (query: string, passage: string) => host().call('relevance', source, query, passage)
      return {
        ...described,
        ...(ranks && { relevance }),
        logits: (text, keep) => host().call('logits', source, text, keep),
      }
    },
    async embedder(source) {
      await host().call('embedder', source)
      return {
        embed: (text) => host().call('embed', source, 'embed', text),
        embedQuery: (text) => host().call('embed', source, 'embedQuery', text),
        embedDocument: (text) => host().call('embed', source, 'embedDocument', text),
        tokens: (text, layer) => host().call('tokens', source, text, layer),
      }
    },
    close: () => child?.kill(),
  }
}
