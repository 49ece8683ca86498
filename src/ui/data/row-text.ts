/** A row as it will be trained on, with a bar beside what carries loss. */
import type { Message, Row } from '../../core/contracts/index.ts'
import { GOOD_SCORE } from '../../core/data/example.ts'
import { isToLearn } from '../../core/data/formats/messages.ts'
import { questionData } from '../../core/data/questions.ts'
import { counted } from '../text/format.ts'
import { oneLine, wrap } from '../text/lines.ts'
import { bad, bold, dim, good, plain, warning } from '../text/style.ts'
import { abridged } from '../text/transcript.ts'

export interface Part {
  name: 'prompt' | 'completion' | 'chosen' | 'rejected' | 'answer'
  messages: Message[]
  /** Whether its replies carry loss. */
  isLearned: boolean
}

/** More than a row of a list shows. */
const GIST_READ = 500

export function partsOf(row: Row): Part[] {
  const part = (name: Part['name'], messages: Message[], isLearned = !row.isSuperseded) => ({
    name,
    messages,
    isLearned,
  })
  const prompt = part('prompt', row.prompt, false)
  if (row.kind === 'preference') return [prompt, part('chosen', row.chosen, true), part('rejected', row.rejected, true)]
  if (row.kind === 'completion') return [prompt, part('completion', row.completion)]
  if (row.kind === 'rating')
    return [prompt, part('completion', row.completion, !row.isSuperseded && row.score >= GOOD_SCORE)]
  const content = row.solution ?? row.reference
  return content ? [prompt, part('answer', [{ role: 'assistant', content }])] : [prompt]
}

/** Its last question, and the start of the answer. */
export function gistOf(row: Row): string {
  const [prompt, answer] = partsOf(row)
  const texts = [prompt.messages.at(-1), answer?.messages[0]].flatMap(
    (message) => message?.content || message?.toolCalls?.[0].name || [],
  )
  return texts.map((text) => oneLine(text.slice(0, GIST_READ))).join(' → ')
}

export function rowLines(row: Row, width: number): string[] {
  const { documents, writtenBy, isChecked } = questionData(row) ?? {}
  const facts = {
    tools: row.prompt[0]?.tools?.map(({ name }) => name).join(', '),
    score: row.kind === 'rating' ? row.score : undefined,
    reference: row.kind === 'prompt' && row.solution ? row.reference : undefined,
    note: 'note' in row ? row.note : undefined,
    'written by': writtenBy && `${writtenBy}, ${isChecked ? 'checked' : 'not checked'}`,
    data: documents
      ? counted(documents.length, 'document')
      : row.kind === 'prompt'
        ? JSON.stringify(row.data)
        : undefined,
  }
  return [
    ...partsOf(row).flatMap((part) => part.messages.flatMap((message) => messageLines(part, message, width))),
    ...Object.entries(facts).flatMap(([name, value]) =>
      value === undefined ? [] : wrap(abridged(`${name}: ${value}`), width, dim),
    ),
  ]
}

function messageLines({ name, isLearned }: Part, message: Message, width: number): string[] {
  const { role, content, reasoning, toolCalls = [] } = message
  const hasLoss = isLearned && isToLearn(message)
  const paint = name === 'rejected' ? bad : good
  const side = name === 'chosen' || name === 'rejected' ? `, ${name}` : ''
  const lines = [
    `${bold(oneLine(role) + side)} ${hasLoss ? paint('loss') : dim('no loss')}`,
    ...(reasoning ? wrap(abridged(reasoning), width - 4, (line) => dim(`┊ ${line}`)) : []),
    ...(content ? wrap(abridged(content), width - 2, plain) : []),
    ...toolCalls.flatMap((call) => wrap(abridged(`→ ${call.name} ${call.arguments}`), width - 2, warning)),
  ]
  return lines.map((line) => `${hasLoss ? paint('▌') : ' '} ${line}`)
}
