/** Turns rows into token sequences that fit, and counts what was cut or dropped on the way. */
import type { CompletionRow, Message, PreferenceRow, Sourced } from '../contracts/index.ts'
import { UserError } from '../errors.ts'
import type { Network } from '../models/network.ts'
import { replyLength } from '../models/replies.ts'
import type { Sequence } from '../models/tokenizer.ts'
import type { Example } from './learner.ts'
import type { DatasetOptions } from './options.ts'

export interface Pair extends Example, Sourced {
  chosen: Sequence[]
  rejected: Sequence[]
}

export function pairOf(chosen: Sequence[], rejected: Sequence[]): Pair {
  return { chosen, rejected, sequences: [...chosen, ...rejected] }
}

const DROPPED = { empty: 'with an empty reply', identical: 'whose two sides are the same tokens' }

export class Encoder {
  private readonly limit: number
  private counts = { cut: 0, empty: 0, identical: 0 }

  constructor(
    private readonly network: Network,
    private readonly options: Pick<DatasetOptions, 'maxLength' | 'template'>,
    private readonly note: (text: string) => void,
  ) {
    this.limit = Math.min(options.maxLength, network.architecture.maxTokens)
  }

  /** Each example keeps its row's other fields. */
  completions<Given extends Pick<CompletionRow, 'prompt' | 'completion'>>(rows: Given[]): (Given & Example)[] {
    const examples = rows.flatMap(
      (row) => this.encode(row.prompt, [row.completion])?.map((sequences) => ({ ...row, sequences })) ?? [],
    )
    return this.report(examples, rows.length)
  }

  pairs(rows: PreferenceRow[]): (Pair & { row: PreferenceRow })[] {
    const pairs = rows.flatMap((row) => {
      const sides = this.encode(row.prompt, [row.chosen, row.rejected])
      if (!sides) return []
      if (JSON.stringify(sides[0]) !== JSON.stringify(sides[1]))
        return [{ ...pairOf(sides[0], sides[1]), row, sources: row.sources }]
      this.counts.identical++
      return []
    })
    return this.report(pairs, rows.length)
  }

  /** The sequences of each completion. All lose the same start, so that they still answer the same prompt. */
  private encode(prompt: Message[], completions: Message[][]): Sequence[][] | undefined {
    const { tokenizer } = this.network
    const textOf = (messages: Message[]) => messages.map(({ content }) => content).join('\n')
    const sides = completions.map((completion) =>
      this.options.template
        ? tokenizer.replies(prompt, completion)
        : [tokenizer.continuation(textOf(prompt), textOf(completion))],
    )
    if (sides.some((side) => side.length === 0 || side.some((sequence) => replyLength(sequence) < 1))) {
      this.counts.empty++
      return undefined
    }
    if (sides.flat().every(({ tokens }) => tokens.length <= this.limit)) return sides
    this.counts.cut++
    return sides.map((side) =>
      side.map((sequence, turn) =>
        this.cut(
          sequence,
          sides.map((other) => other[turn] ?? sequence),
        ),
      ),
    )
  }

  /** The prompt gives way first, down to half of the limit, so a reply is never cut to nothing. */
  private cut({ tokens, start }: Sequence, rivals: Sequence[]): Sequence {
    const excess = Math.max(...rivals.map((rival) => rival.tokens.length)) - this.limit
    const spare = Math.min(...rivals.map((rival) => rival.start)) - Math.floor(this.limit / 2)
    const skipped = Math.max(0, Math.min(excess, spare), start + 1 - this.limit)
    return { tokens: tokens.slice(skipped, skipped + this.limit), start: start - skipped }
  }

  private report<Item>(kept: Item[], given: number): Item[] {
    const { cut, ...dropped } = this.counts
    this.counts = { cut: 0, empty: 0, identical: 0 }
    const reasons = Object.entries(dropped).flatMap(([cause, count]) =>
      count > 0 ? [`${count} ${DROPPED[cause as keyof typeof DROPPED]}`] : [],
    )
    if (cut > 0) this.note(`Cut ${cut} of ${given} examples to ${this.limit} tokens (maxLength).`)
    if (given > 0 && kept.length === 0)
      throw new UserError(
        `No example is left after dropping ${reasons.join(' and ')}. Check the data, or raise maxLength.`,
      )
    if (reasons.length > 0) this.note(`Left out of ${given} examples: ${reasons.join(', and ')}.`)
    return kept
  }
}
