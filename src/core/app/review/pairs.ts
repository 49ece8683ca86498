import { randomInt } from 'node:crypto'
import { UserError } from '../../base/errors.ts'
import type { Message, Policy, Turn } from '../../contracts/index.ts'
import type { Answer, Vote } from '../../store/feedback.ts'
import { DEFAULT_DECODING } from '../names/environment.ts'
import { endpointBehind, endpointNamed, policyCache } from '../names/policies.ts'
import type { Resolver } from '../names/resolver.ts'
import { answerOf } from '../sessions/rate.ts'
import type { Picked } from './prompts.ts'

/** Local replies are kept short so that sampling stays ahead of the reader. */
const REPLY_TOKENS = { local: 96, endpoint: 1024 }
const CHARACTERS_A_TOKEN = 3

export type Pair = Pick<Vote, 'environment' | 'role' | 'prompt' | 'split' | 'shown' | 'origin'>

export function shuffled([one, other]: Pair['shown']): Pair['shown'] {
  return randomInt(2) === 0 ? [one, other] : [other, one]
}

/** Gets a reply from each of two models, which may be the same one, and shuffles the sides. */
export class PairSampler {
  private readonly policy: (model: string) => Promise<Policy>

  constructor(
    private readonly resolver: Resolver,
    private readonly models: [string, string],
    private readonly signal: AbortSignal,
  ) {
    this.policy = policyCache(resolver)
  }

  async load(): Promise<void> {
    await Promise.all(this.models.map((model) => this.policy(model)))
  }

  async sample({ prompt, turn }: Pick<Picked, 'prompt' | 'turn'>, atLeastTokens = 0): Promise<Pair['shown']> {
    const [first, second] = this.models
    const reused = turn && (await this.canReuse(turn)) ? turn : undefined
    const [one, other] = await Promise.all([
      reused ? { ...answerOf(reused), model: first } : this.answer(first, prompt, atLeastTokens),
      // Beside a long reply, the other gets as many tokens, or it would lose for being cut short.
      this.answer(second, prompt, Math.max(atLeastTokens, reused?.usage?.output ?? 0)),
    ])
    return shuffled([one, other])
  }

  /** Sets a reply of the first model against one that is given. */
  async rival(prompt: Message[], given: Answer): Promise<Pair['shown']> {
    const room = Math.min(REPLY_TOKENS.endpoint, Math.ceil(given.text.length / CHARACTERS_A_TOKEN))
    return shuffled([given, await this.answer(this.models[0], prompt, room)])
  }

  /** Between two models, a reply that the user has already seen would give away which side is which. */
  private async canReuse(turn: Turn): Promise<boolean> {
    const [first, second] = this.models
    const { name, revision } = await this.policy(first)
    return first === second && turn.finish === 'stop' && turn.model === name && turn.revision === revision
  }

  private async answer(model: string, messages: Message[], atLeastTokens = 0): Promise<Answer> {
    const policy = await this.policy(model)
    if (!policy.reply) throw new UserError(`${model} cannot chat. Choose a language model.`)
    const kind = endpointNamed(this.resolver.config, endpointBehind(this.resolver, model)) ? 'endpoint' : 'local'
    const { message, finish } = await policy.reply({
      messages,
      tools: messages[0]?.tools,
      decoding: { ...DEFAULT_DECODING, maxTokens: Math.max(REPLY_TOKENS[kind], atLeastTokens) },
      seed: randomInt(2 ** 31),
      signal: this.signal,
      background: true,
    })
    return {
      text: message.content,
      ...(message.toolCalls && { toolCalls: message.toolCalls }),
      model,
      revision: policy.revision,
      finish,
    }
  }
}
