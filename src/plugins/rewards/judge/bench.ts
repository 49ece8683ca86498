/** Puts questions to the judge. Each verdict is on disk as it comes, so interrupted work goes on where it was. */
import { createHash } from 'node:crypto'
import { join } from 'node:path'
import type { Policy, ScoreContext } from '../../../core/contracts/index.ts'
import { UserError } from '../../../core/errors.ts'
import { FORMAT_VERSION, refuseNewerFormat } from '../../../core/store/format.ts'
import { appendLine, LineTail } from '../../../core/store/json-lines.ts'
import type { Case, Question } from './questions.ts'

type Context = ScoreContext<{ maxTokens: number }>

/** The second try samples, since the same greedy answer would only come back again. */
const TEMPERATURES = [0, 0.7]

export class Bench {
  private readonly verdicts: string
  private readonly preferences: string
  private readonly asked: Map<string, unknown>
  private readonly kept: Set<string>
  private policy?: Promise<Policy>

  constructor(
    private readonly context: Context,
    private readonly model: string,
  ) {
    this.verdicts = join(context.folder, 'verdicts.jsonl')
    this.preferences = join(context.folder, 'preferences.jsonl')
    this.asked = new Map(earlier(this.verdicts).map(({ id, value }) => [id, value]))
    this.kept = new Set(earlier(this.preferences).map(({ id }) => id))
  }

  async ask<Verdict>(question: Question<Verdict>): Promise<Verdict | null> {
    this.policy ??= this.context.policy(this.model)
    const judge = await this.policy
    const id = hashOf([judge.name, judge.revision, question.text])
    const verdict = this.asked.get(id) ?? this.hear(judge, id, question)
    this.asked.set(id, verdict)
    return verdict as Verdict | null
  }

  /** Adds a pair on which both orders agreed to a file that any trainer takes as `--data`. */
  keepPreference({ prompt, answer: chosen }: Case, { answer: rejected }: Case): void {
    const id = hashOf([this.model, prompt, chosen, rejected])
    if (this.kept.has(id)) return
    this.kept.add(id)
    appendLine(this.preferences, { id, prompt, chosen, rejected, ...this.credit() })
  }

  private async hear(judge: Policy, id: string, { text, read }: Question<unknown>): Promise<unknown> {
    const { options, signal } = this.context
    if (!judge.reply)
      throw new UserError(`${judge.name} cannot judge, since it is not a language model. Choose another judge.`)
    for (const temperature of TEMPERATURES) {
      const decoding = { temperature, topP: 1, maxTokens: options.maxTokens }
      const { message, finish } = await judge.reply({
        messages: [{ role: 'user', content: text }],
        decoding,
        seed: 0,
        signal,
      })
      const value = read(message.content, finish === 'stop')
      if (value === null) continue
      appendLine(this.verdicts, {
        format: FORMAT_VERSION,
        id,
        value,
        question: text,
        answer: message.content,
        revision: judge.revision,
        ...this.credit(),
      })
      return value
    }
    return null
  }

  private credit(): object {
    return { source: 'model-labelled', judge: this.model, at: new Date().toISOString() }
  }
}

const benches = new WeakMap<Context, Bench>()

export function benchFor(context: Context, model: string): Bench {
  const bench = benches.get(context) ?? new Bench(context, model)
  benches.set(context, bench)
  return bench
}

/** A damaged line only means that its question is asked again. */
function earlier(file: string): { id: string; value: unknown }[] {
  const lines = new LineTail(file).read() as { id: string; value: unknown; format?: number }[]
  for (const { format } of lines) refuseNewerFormat(file, format)
  return lines
}

function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32)
}
