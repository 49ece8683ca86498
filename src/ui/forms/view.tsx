import { editorLines } from '../kit/editor-lines.ts'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { clip, fit, oneLine, widthOf, wrap } from '../text/lines.ts'
import { accent, bad, bold, dim, inverse } from '../text/style.ts'
import type { Field, Form } from './form.ts'

const VALUE_WIDTH = 46

export function FormPane({ form, ...area }: Area & { form: Form }) {
  const { width, height } = inside(area)
  const { fields, values, index, scroll } = form
  const labelWidth = Math.max(...fields.map((field) => widthOf(labelOf(field))))
  const room = width - labelWidth - 4
  // Where it does not all fit, only the focused field has its help, under the list.
  const helpBeside = fields.every(({ help }) => widthOf(help) + 2 <= room - VALUE_WIDTH)
  const valueWidth = helpBeside ? VALUE_WIDTH : room

  const rows = fields.map((field, row) => {
    const label = fit(labelOf(field), labelWidth)
    const help = helpBeside ? `  ${dim(oneLine(field.help))}` : ''
    if (row === index)
      return `${accent('›')} ${bold(accent(label))}  ${fit(focusedValue(form, valueWidth), valueWidth)}${help}`
    const value = clip(oneLine(values[field.name]), valueWidth, 'start') || dim(field.placeholder ?? '')
    return `  ${label}  ${fit(value, valueWidth)}${help}`
  })
  const verdict = form.busy ? [accent('Starting…')] : form.error ? wrap(form.error, width, bad) : []
  // The help always has two rows, so that what is under it keeps still.
  const helpBelow = helpBeside ? [] : [...wrap(form.field.help, width, dim), ''].slice(0, 2)
  const below = ['', ...helpBelow, ...verdict]
  const above = form.headline ? wrap(form.headline, width, accent) : []
  const lines = [...above, ...scroll.window(rows, height - above.length - below.length, index), ...below]
  return <Pane title={form.spec.title} footer={scroll.more} focused {...area} lines={lines} />
}

function labelOf({ label, name }: Field): string {
  return oneLine(label ?? name)
}

function focusedValue({ field, editor, pristine, canPick }: Form, width: number): string {
  if (!pristine) return editorLines(editor, width, 1, true)[0]
  const choices = canPick ? dim(' ← →') : ''
  const value = clip(oneLine(editor.text), width - widthOf(choices), 'start')
  return (value ? inverse(value) : inverse(' ') + dim(field.placeholder ?? '')) + choices
}
