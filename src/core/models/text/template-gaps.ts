/** Why rows cannot be trained on under a chat template, in words for the user. */
import { UserError } from '../../base/errors.ts'
import type { ExampleRow, ModelSource } from '../../contracts/index.ts'
import { ChatFormat, type Gap } from './chat-format.ts'
import { TemplateRefusal, templateIn } from './chat-template.ts'
import { Dialect } from './dialect.ts'

const asText = (what: string) => ({
  why: `has no place for ${what}, which the data has. Reins can put that in the messages' text, but other programs will not prompt the model so. Choose another model. Or, to train all the same`,
  option: 'asText: true',
})

const GAPS: Record<Gap, { why: string; option: string }> = {
  tools: asText('a list of tools'),
  calls: asText('tool use'),
  system: asText('a system message'),
  laterSystem: asText('a system message after the first message'),
  reasoning: {
    why: 'has thinking turned off, and drops the reasoning that the data has. To train on it (false leaves it out)',
    option: 'thinking: true',
  },
  noReasoning: {
    why: 'starts every reply as reasoning, and the data has replies with none, which would teach it not to reason. Give them reasoning. Or, to train all the same (true keeps the reasoning of other replies)',
    option: 'thinking: false',
  },
  emptyThought: {
    why: 'ends its prompt with an empty thought that it cannot write in a finished reply, so other programs train on text that the model never sees. Use a later revision. Or, to train on replies after that thought',
    option: 'thinking: false',
  },
}

/** A model with no template is prompted in no set way, so nothing is refused for it. */
export function refuseGaps(
  { name, options }: Pick<ModelSource, 'name' | 'options'>,
  tokenizerConfig: Record<string, unknown>,
  rows: ExampleRow[],
): void {
  const { source, specials } = templateIn(tokenizerConfig)
  if (source === undefined) return
  const format = new ChatFormat(new Dialect(source, specials, [], name), options?.thinking)
  for (const row of rows) {
    const gap = gapIn(format, row)
    if (!gap) continue
    const { why, option } = GAPS[gap]
    throw new UserError(
      `The chat template of ${name} ${why}, put this in the config: modelOptions: { '${name.replace(/['\\]/g, '\\$&')}': { ${option} } }`,
    )
  }
}

function gapIn(format: ChatFormat, row: ExampleRow): Gap | undefined {
  const sides = 'chosen' in row ? [row.chosen, row.rejected] : [row.completion]
  try {
    return sides.map((side) => format.gapIn(row.prompt, side)).find(Boolean)
  } catch (error) {
    // That is a fault of the one row, which training reports.
    if (error instanceof TemplateRefusal) return undefined
    throw error
  }
}
