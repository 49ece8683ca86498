/** Turns rows into token sequences that fit, and counts what was cut or dropped on the way. */
import type { CompletionRow, Message, PreferenceRow, Sourced } from '../contracts/index.ts'
import { UserError } from '../errors.ts'
import type { Network } from '../models/network.ts'
import { replyLength } from '../models/reading/replies.ts'
import type { Sequence } from '../models/text/tokenizer.ts'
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

/** What becomes of one row. Each list has the sequences of one completion. */
export interface Encoding {
  whole: Sequence[][]
  isCut: boolean
  /** What is trained on, unless the row is `leftOut` for the reason given. */
  kept?: Sequence[][]
  leftOut?: string
}

export class Encoder {
  readonly limit: number
  private counts = { cut: 0, empty: 0, identical: 0 }

  constructor(
    private readonly network: Pick<Network, 'tokenizer'> & { architecture: { maxTokens: number } },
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
      return sides ? [{ ...pairOf(sides[0], sides[1]), row, sources: row.sources }] : []
    })
    return this.report(pairs, rows.length)
  }

  /** The sequences of each completion. All lose the same start, so that they still answer the same prompt. */
  explain(prompt: Message[], completions: Message[][]): Encoding {
    const { tokenizer } = this.network
    const textOf = (messages: Message[]) => messages.map(({ content }) => content).join('\n')
    const whole = completions.map((completion) =>
      this.options.template
        ? tokenizer.replies(prompt, completion)
        : [tokenizer.continuation(textOf(prompt), textOf(completion))],
    )
    if (whole.some((side) => side.length === 0 || side.some((sequence) => replyLength(sequence) < 1)))
      return { whole, isCut: false, leftOut: DROPPED.empty }
    const isCut = whole.flat().some(({ tokens }) => tokens.length > this.limit)
    const cut = (sequence: Sequence, turn: number) =>
      this.cut(
        sequence,
        whole.map((other) => other[turn] ?? sequence),
      )
    const kept = isCut ? whole.map((side) => side.map(cut)) : whole
    const isIdentical = kept.length === 2 && JSON.stringify(kept[0]) === JSON.stringify(kept[1])
    return isIdentical ? { whole, isCut, leftOut: DROPPED.identical } : { whole, isCut, kept }
  }

  private encode(prompt: Message[], completions: Message[][]): Sequence[][] | undefined {
    const { kept, isCut, leftOut } = this.explain(prompt, completions)
    if (isCut) this.counts.cut++
    if (leftOut) this.counts[leftOut === DROPPED.empty ? 'empty' : 'identical']++
    return kept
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
