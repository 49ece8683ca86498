/** What the data commands print for people. */
import { type Generated, reasonsIn } from '../../core/app/playing/generate.ts'
import type { Message, QuestionData, Row } from '../../core/contracts/index.ts'
import type { Example } from '../../core/data/example.ts'
import type { ImportReport } from '../../core/data/import.ts'
import { type QuestionSummary, questionData } from '../../core/data/questions.ts'
import type { DatasetSummary } from '../../core/data/summary.ts'
import { counted } from '../text/format.ts'
import { oneLine, table } from '../text/lines.ts'

const SHOWN_CHARACTERS = 200
const SHOWN_EVIDENCE = 4

export function describeImport({ splits, credit, example, ...report }: ImportReport & { credit?: string }): string {
  const { name, kind, format, rows, added, documents, duplicates, passedOver, skipped, unusedColumns } = report
  const [noun, about] = documents > 0 ? ['question', `, on ${counted(documents, 'document')}`] : [`${kind} row`, '']
  const sentences = [
    `Added ${counted(added, noun)} to ${name}, which now has ${rows}${about}. Format: ${format}.`,
    `Splits: ${splits.train} train, ${splits.validation} validation, ${splits.test} test.`,
    duplicates > 0 && `Already there: ${duplicates}.`,
    passedOver > 0 && `Not in the sample: ${passedOver}.`,
    skipped > 0 && `Skipped: ${skipped}.`,
    !report.complete && 'Not every file was read to its end.',
    unusedColumns.length > 0 && `Columns not used: ${unusedColumns.join(', ')}.`,
    credit && `From ${credit}.`,
    example && `\nOne row, as it will be trained on:\n${exampleTable(example)}`,
  ]
  return sentences.filter(Boolean).join('\n')
}

/** Each text stays on its own line, in the last column, so none can pass for a role or a mark of loss. */
function exampleTable({ messages, tools, score, reference }: Example): string {
  const lines = messages.flatMap((message) => {
    const { part, role, loss, content, reasoning, toolCalls = [], omittedCalls, omittedBefore } = message
    const line = (what: string, text: string) => [part, loss ? 'loss' : 'no loss', what, text]
    return [
      ...(omittedBefore ? [[part, '', '…', counted(omittedBefore, 'more message')]] : []),
      ...(reasoning ? [line(`${role} thinks`, reasoning)] : []),
      ...(content || toolCalls.length === 0 ? [line(role, content)] : []),
      ...toolCalls.map((call) => line(`${role} calls`, `${call.name}(${call.arguments})`)),
      ...(omittedCalls ? [line('…', counted(omittedCalls, 'more call'))] : []),
    ]
  })
  const beside = (name: string, value?: string | number) => (value === undefined ? [] : [[name, '', '', String(value)]])
  const all = [
    ...beside('tools', tools?.join(', ')),
    ...lines,
    ...beside('score', score),
    ...beside('reference', reference),
  ]
  return table(all.map((cells) => cells.map((cell) => oneLine(cell.replaceAll('\n', '\\n')))))
}

export function generatedText({ added, name, rows, writtenBy, dropped }: Generated): string {
  const counts = `Added ${added} rows to ${name}, which now has ${rows}.`
  if (!writtenBy) return counts
  const left = reasonsIn(dropped) && ` Of its other replies, ${reasonsIn(dropped)}.`
  return `${counts} They are labelled as written by ${writtenBy}.${left}\nTo check them in Review, press m there and choose ${name} as the data.`
}

export function summaryTable(datasets: DatasetSummary[]): string {
  const lines = datasets.map(({ name, kind, rows, splits }) =>
    [name, kind, rows, splits.train, splits.validation, splits.test].map(String),
  )
  return table([['dataset', 'kind', 'rows', 'train', 'validation', 'test'], ...lines])
}

export function questionsTable(questions: QuestionSummary): string {
  const { documents, documentsPerQuestion, charactersPerQuestion, withAnswer, withEvidence, domains } = questions
  const each = `${Number(documentsPerQuestion.toFixed(1))} documents, ${Math.round(charactersPerQuestion)} characters`
  const counts = domains.map(([domain, count]) => `${domain} ${count}`).join(', ')
  return table([
    ['documents', String(documents)],
    ['mean per question', each],
    ['with an answer', String(withAnswer)],
    ['with evidence', String(withEvidence)],
    ...(domains.length > 0 ? [[counted(domains.length, 'domain'), excerpt(counts)]] : []),
  ])
}

export function rowTable(row: Row): string {
  const { kind, plain, ...fields } = row
  const question = questionData(row)
  const shown = Object.entries<unknown>(fields).flatMap(([name, value]) => {
    if (name !== 'data') return [[name, excerpt(value as Message[] | string | number)]]
    return question ? questionLines(question) : [[name, excerpt(JSON.stringify(value))]]
  })
  return table(shown)
}

function questionLines({ documents, evidence = [], alternatives, domain }: QuestionData): string[][] {
  const titleOf = (index: number) => documents[index].title || `document ${index + 1}`
  const titles = [...new Set(documents.map((_, index) => titleOf(index)))]
  const quotes = evidence
    .slice(0, SHOWN_EVIDENCE)
    .map(({ document, start, end }) => `[${titleOf(document)}] ${documents[document].text.slice(start, end)}`)
  const unshown = evidence.length - quotes.length
  const lines = [
    ['also right', alternatives?.join('; ')],
    ['domain', domain],
    ['documents', `${documents.length}: ${titles.join('; ')}`],
    ...quotes.map((quote) => ['evidence', quote]),
    ['evidence', unshown > 0 ? `and ${unshown} more` : undefined],
  ]
  return lines.flatMap(([name = '', value]) => (value ? [[name, excerpt(value)]] : []))
}

function excerpt(value: Message[] | string | number): string {
  const text = Array.isArray(value)
    ? value.map(({ role, content }) => (value.length > 1 ? `[${role}] ${content}` : content)).join(' ')
    : String(value)
  const characters = [...oneLine(text)]
  return characters.slice(0, SHOWN_CHARACTERS).join('') + (characters.length > SHOWN_CHARACTERS ? '…' : '')
}
