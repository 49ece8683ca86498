import { parseJson } from '../base/json.ts'
import type { Format, Message, Row, ToolCall, ToolSpec } from '../contracts/index.ts'
import { TURN } from './formats/hh-rlhf.ts'
import { questionData } from './questions.ts'
import { type Fields, isFields } from './read/fields.ts'

/** Writes a row as one line of a file, or gives nothing if the layout has no way to say it. */
type Writer = (row: Row, formats: Format[]) => object | undefined

/** An integer that JSON's numbers may round. */
const LONG_INTEGER = /[:,[]\s*-?\d{16,}\s*[,\]}]/

export const WRITERS = new Map<string, Writer>([
  ['trl', (row, formats) => withData(row, formats) ?? keepingTools(row, writeTrl(row))],
  ['hh-rlhf', writeHhRlhf],
  ['openai', (row, formats) => withData(row, formats) ?? keepingTools(row, writeOpenAi(row))],
])

/** No other tool's layout has a place for such things as tests or documents. */
function withData(row: Row, formats: Format[]): object | undefined {
  if (row.kind !== 'prompt' || row.data === undefined) return undefined
  const [own] = formats.flatMap((format) => format.write?.(row) ?? [])
  return own ?? { ...writeTrl(row), ...(questionFields(row) ?? (isFields(row.data) ? row.data : { data: row.data })) }
}

/** An outline is written as text, so that every document has the same columns. */
function questionFields(row: Row): Fields | undefined {
  const data = questionData(row)
  if (!data) return undefined
  const { writtenBy, isChecked = false, ...rest } = data
  const documents = data.documents.map(({ title, text, outline }) => ({
    title,
    text,
    ...(outline && { outline: JSON.stringify(outline) }),
  }))
  return { ...rest, documents, ...(writtenBy && { written_by: writtenBy, checked: isChecked }) }
}

function writeTrl(row: Row): Fields {
  const write = (messages: Message[]) => (row.plain ? messages[0]?.content : forTemplates(messages))
  const prompt = write(row.prompt)
  switch (row.kind) {
    case 'prompt':
      return { prompt, reference: row.reference, solution: row.solution }
    case 'preference':
      return { prompt, chosen: write(row.chosen), rejected: write(row.rejected), note: row.note }
    case 'completion':
      if (row.prompt.length > 0) return { prompt, completion: write(row.completion) }
      return { [row.plain ? 'text' : 'messages']: write(row.completion) }
    case 'rating':
      // TRL's label is true or false, so a score in between goes beside it.
      return {
        prompt,
        completion: write(row.completion),
        label: row.score > 0.5,
        soft_label: Number.isInteger(row.score) ? undefined : row.score,
        note: row.note,
      }
  }
}

/** Chat templates take a call's arguments as an object, and some read the tool's name from its result. */
function forTemplates(messages: Message[]): Fields[] {
  const names = new Map<string | undefined, string>()
  return writeMessages(messages, (call) => objectOf(call) ?? call.arguments).map((written, at) => {
    const { content, reasoning, toolCalls = [], toolCallId } = messages[at]
    for (const { id, name } of toolCalls) names.set(id, name)
    // gpt-oss reads reasoning as `thinking`, and refuses it beside both text and a call.
    const thinking = content && toolCalls.length > 0 ? undefined : reasoning
    return { ...written, ...(thinking && { thinking }), ...(names.has(toolCallId) && { name: names.get(toolCallId) }) }
  })
}

/** Nothing if the arguments are malformed, or would not be the same as an object. */
export function objectOf(call: ToolCall): Fields | undefined {
  const parsed = parseJson(call.arguments.trim() || '{}')
  return isFields(parsed) && !LONG_INTEGER.test(call.arguments) ? parsed : undefined
}

function writeOpenAi(row: Row): Fields | undefined {
  const messages = writeMessages(row.prompt)
  const context = messages.map((message) => (message.role === 'assistant' ? { ...message, weight: 0 } : message))
  switch (row.kind) {
    case 'prompt':
      return { messages: context, reference: row.reference, solution: row.solution }
    case 'completion':
      return { messages: [...context, ...writeMessages(row.completion)] }
    case 'preference':
      return {
        input: { messages },
        preferred_output: writeMessages(row.chosen),
        non_preferred_output: writeMessages(row.rejected),
      }
    case 'rating':
      return undefined
  }
}

function writeHhRlhf(row: Row): object | undefined {
  if (row.kind !== 'preference') return undefined
  const dialogues = [row.chosen, row.rejected].map((side) => [...row.prompt, ...side])
  if (!dialogues.every((messages) => messages.every(fitsDialogue))) return undefined
  const [chosen, rejected] = dialogues.map((messages) => messages.map(writeTurn).join(''))
  return { chosen, rejected }
}

/** There is no place for tools or weights, and no way to escape text that looks like the start of a turn. */
function fitsDialogue({ role, content, toolCalls, weight }: Message, index: number): boolean {
  return (
    role !== 'tool' && weight !== 0 && !toolCalls?.length && !TURN.test(content) && (role !== 'system' || index === 0)
  )
}

function writeTurn({ role, content }: Message): string {
  if (role === 'system') return content
  return `\n\n${role === 'user' ? 'Human' : 'Assistant'}: ${content}`
}

export function writeMessages(
  messages: Message[],
  argumentsOf = (call: ToolCall): unknown => call.arguments,
): Fields[] {
  return messages.map(({ role, content, reasoning, toolCalls, toolCallId, weight }) => ({
    role,
    content,
    reasoning_content: reasoning,
    tool_calls: toolCalls?.map((call) => ({
      id: call.id,
      type: 'function',
      function: { name: call.name, arguments: argumentsOf(call) },
    })),
    tool_call_id: toolCallId,
    weight,
  }))
}

export function writeTools(tools?: ToolSpec[]): object[] | undefined {
  return tools?.map((tool) => ({ type: 'function', function: tool }))
}

function keepingTools(row: Row, line?: Fields): Fields | undefined {
  const tools = writeTools((row.prompt[0] ?? (row.kind === 'completion' ? row.completion[0] : undefined))?.tools)
  if (!line || !tools) return line
  return isFields(line.input) ? { ...line, input: { ...line.input, tools } } : { ...line, tools }
}
