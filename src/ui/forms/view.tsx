import { editorLines } from '../kit/editor-lines.ts'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { clip, fit, oneLine, widthOf, wrap } from '../text/lines.ts'
import { accent, bad, bold, dim, inverse, plain } from '../text/style.ts'
import type { ChoiceList } from './choices.ts'
import { withoutFlags } from './fields.ts'
import type { Field, Form } from './form.ts'

const VALUE_WIDTH = 46
/** More than a row shows. */
const VALUE_READ = 1000

export function FormPane({ form, ...area }: Area & { form: Form }) {
  const { width, height } = inside(area)
  const { rows: fields, values, index, scroll, list, spec } = form
  const labelWidth = Math.max(
    ...form.fields.map((field) => widthOf(labelOf(field))),
    widthOf(labelOf(fields[fields.length - 1])),
  )
  const room = width - labelWidth - 4
  // Where it does not all fit, only the focused field has its help, under the list.
  const helpBeside = fields.every(({ help, multiline }) => !multiline && widthOf(help) + 2 <= room - VALUE_WIDTH)
  const valueWidth = helpBeside ? VALUE_WIDTH : room
  const [own, ...further] = focusedLines(form, valueWidth, Math.floor(height / 2))
  const under = list ? choiceLines(list, fields[index], room, Math.floor(height * 0.45)) : further

  const rows = fields.flatMap((field, row) => {
    const label = fit(labelOf(field), labelWidth)
    const help = helpBeside ? `  ${dim(oneLine(field.help))}` : ''
    if (row === index) {
      const first = `${accent('›')} ${bold(accent(label))}  ${fit(own, valueWidth)}${help}`
      return [first, ...under.map((line) => ' '.repeat(labelWidth + 4) + line)]
    }
    const text = oneLine((values[field.name] ?? '').slice(0, VALUE_READ))
    const value = clip(text, valueWidth, field.multiline ? 'end' : 'start') || dim(oneLine(field.placeholder ?? ''))
    return `  ${label}  ${fit(value, valueWidth)}${help}`
  })
  const verdict = form.busy
    ? [accent('One moment…')]
    : form.error
      ? wrap(withoutFlags(form.error, form.fields), width, bad)
      : []
  // The help always has two rows, so that what is under it keeps still.
  const helpBelow = helpBeside ? [] : [...wrap(fields[index].help, width, dim), ''].slice(0, 2)
  const below = ['', ...helpBelow, ...verdict]
  const above = form.headline ? [...wrap(form.headline, width, accent)] : []
  const preview = verdict.length > 0 ? [] : (spec.preview?.(width) ?? [])
  const keptForPreview = Math.min(preview.length, Math.floor(height / 3))
  scroll.height = Math.max(1, height - above.length - below.length - keptForPreview)
  scroll.reveal(index + under.length)
  const lines = [...above, ...scroll.window(rows, scroll.height, index), ...below, ...preview]
  return <Pane title={spec.title} footer={scroll.more} focused {...area} lines={lines} />
}

function labelOf({ label, name }: Field): string {
  return oneLine(label ?? name)
}

function focusedLines({ field, editor, pristine, canPick, isOnMore }: Form, width: number, most: number): string[] {
  const placeholder = editor.text ? '' : dim(oneLine(field.placeholder ?? ''))
  if (isOnMore) return [placeholder]
  if (!pristine && editor.text) return editorLines(editor, width, field.multiline ? most : 1, true)
  const choices = canPick ? dim(' ← →') : ''
  const value = clip(oneLine(editor.text), width - widthOf(choices), 'start')
  return [inverse(value || ' ') + placeholder + choices]
}

function choiceLines({ options, marked, scroll }: ChoiceList, field: Field, width: number, most: number): string[] {
  if (options.length === 0) return [dim('│ Nothing matches.')]
  const nameOf = (option: string) => oneLine(option || (field.placeholder ?? 'none'))
  const nameWidth = Math.min(width - 2, Math.max(...options.map((option) => widthOf(nameOf(option)))))
  const lines = scroll.window(options, most, Math.max(0, marked)).map((option, row) => {
    const name = fit(clip(nameOf(option), nameWidth, 'start'), nameWidth)
    return `${dim('│')} ${(scroll.top + row === marked ? inverse : plain)(name)}  ${dim(oneLine(field.describe?.(option) ?? ''))}`
  })
  return scroll.more ? [...lines, dim(`│ ${scroll.more}`)] : lines
}
