/** A checkpoint's chat template is a program that a stranger wrote, so it runs within limits. */
import { Template } from '@huggingface/jinja'
import { messageOf, UserError } from '../../errors.ts'
import { inFigures, LIMITS, withinTime } from '../../limits.ts'

const REMEDY = 'Mend it, or choose another model.'
/** The library's own `range` fills memory with as many numbers as are asked for. */
const PRELUDE = '{% set range = bounded_range %}'
/** A template may repeat what it is given, as when it lists the tools twice, but not without end. */
const MOST_COPIES = 10

export function chatTemplate(source: string): (values: Record<string, unknown>) => string {
  const template = parse(source)
  return (values) => {
    const tooSlow = `The model's chat template ran for over ${LIMITS.seconds} s. ${REMEDY}`
    const text = withinTime(() => render(template, values), tooSlow)
    const added = text.length - LIMITS.templateCharacters
    if (added > 0 && added > MOST_COPIES * JSON.stringify(values).length)
      throw new UserError(
        `The model's chat template adds over ${inFigures(LIMITS.templateCharacters)} characters. ${REMEDY}`,
      )
    return text
  }
}

function parse(source: string): Template {
  if (source.length > LIMITS.templateCharacters)
    throw new UserError(
      `The model's chat template has over ${inFigures(LIMITS.templateCharacters)} characters. ${REMEDY}`,
    )
  try {
    // The newline is dropped, as after any block, so that the template's own first line is read as it would be alone.
    return new Template(`${PRELUDE}\n${source}`)
  } catch (error) {
    throw new UserError(`The model's chat template cannot be read (${messageOf(error)}). ${REMEDY}`)
  }
}

function render(template: Template, values: Record<string, unknown>): string {
  try {
    return template.render({ ...values, bounded_range: range })
  } catch (error) {
    if (error instanceof UserError) throw error
    if (error instanceof RangeError) throw new UserError(`The model's chat template never ends. ${REMEDY}`)
    throw new UserError(
      `The model's chat template refuses this conversation (${messageOf(error)}). Change the messages' roles or order.`,
    )
  }
}

function range(first: number, second?: number, step = 1): number[] {
  const [start, stop] = second === undefined ? [0, first] : [first, second]
  const length = Math.max(0, Math.ceil((stop - start) / step))
  if (length > LIMITS.templateRange)
    throw new UserError(`The model's chat template counts past ${inFigures(LIMITS.templateRange)}. ${REMEDY}`)
  return Array.from({ length }, (_, index) => start + index * step)
}
