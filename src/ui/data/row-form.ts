/** The form that fixes a row: a field for each of its texts. */
import { UserError } from '../../core/base/errors.ts'
import { parseJson } from '../../core/base/json.ts'
import type { Message, Row } from '../../core/contracts/index.ts'
import { splitOfRow } from '../../core/data/split.ts'
import type { Field, FormSpec } from '../forms/form.ts'
import { partsOf } from './row-text.ts'

type Slot = Field & { put(text: string): void }

const HELP = 'Alt+Enter starts a new line, and Ctrl+G opens it in your editor.'

/** `save` is given the fields that have changed. */
export function rowForm(title: string, row: Row, save: (fields: Partial<Row>) => Promise<void>): FormSpec {
  const fields = slotsOf(row)
  return {
    title,
    verb: 'save',
    main: Infinity,
    fields: () => fields,
    async submit(values) {
      const fixed = structuredClone(row)
      for (const { name, initial, put } of slotsOf(fixed)) if (values[name] !== initial) put(values[name])
      if (fixed.kind === 'preference' && JSON.stringify(fixed.chosen) === JSON.stringify(fixed.rejected))
        throw new UserError('The two replies are the same. Change one, or press Esc and then D to drop the row.')
      const changed = Object.entries(fixed).filter(
        ([key, value]) => key !== 'data' && JSON.stringify(value) !== JSON.stringify(Reflect.get(row, key)),
      )
      if (changed.length > 0) await save(Object.fromEntries(changed))
    },
  }
}

/** Each changes `row` itself. */
function slotsOf(row: Row): Slot[] {
  const text = (label: string, initial: string, put: Slot['put']) => ({
    label,
    initial,
    put,
    help: HELP,
    multiline: true,
  })
  const textsOf = (label: string, message: Message) => [
    ...(message.reasoning
      ? [text(`${label} thinks`, message.reasoning, (value) => (message.reasoning = value || undefined))]
      : []),
    text(label, message.content, (value) => {
      if (!value.trim() && !message.toolCalls)
        throw new UserError(`The ${label}'s text is empty. Write one, or press Esc and then D to drop the row.`)
      message.content = value
    }),
    ...(message.toolCalls ?? []).map((call) =>
      text(`→ ${call.name}`, call.arguments, (value) => {
        if (parseJson(value) === undefined) throw new UserError(`The arguments of ${call.name} must be JSON.`)
        call.arguments = value
      }),
    ),
  ]
  const slots: Omit<Slot, 'name'>[] = partsOf(row).flatMap(({ name, messages }) =>
    name === 'answer'
      ? []
      : messages.flatMap((message) => textsOf(name === 'chosen' || name === 'rejected' ? name : message.role, message)),
  )
  if (row.kind === 'prompt') {
    if (row.solution) slots.push(text('solution', row.solution, (value) => (row.solution = value || undefined)))
    slots.push(text('answer', row.reference ?? '', (value) => (row.reference = value || undefined)))
  }
  if (row.kind === 'rating') {
    const put = (value: string) => {
      row.score = value === '' ? Number.NaN : Number(value)
      if (!(row.score >= 0 && row.score <= 1)) throw new UserError('A score is a number from 0 to 1.')
    }
    slots.push({ label: 'score', help: 'From 0, the worst, to 1.', initial: String(row.score), put })
  }
  const splits = ['train', 'validation', 'test'] as const
  slots.push({
    label: 'split',
    help: 'A row that you move to validation or test is never trained on.',
    initial: splitOfRow(row),
    choices: [...splits],
    closed: true,
    put: (value) =>
      Object.assign(row, { split: splits.find((split) => split === value), isHeldOut: value !== 'train' || undefined }),
  })
  return slots.map((slot, at) => ({ ...slot, name: String(at) }))
}
