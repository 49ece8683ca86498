/** Tool calls as local models write them. Each family has its own form. */

import { parseJson } from '../../base/json.ts'
import type { Message, ToolCall, ToolSpec } from '../../contracts/index.ts'
import { literalsAsJson, typedBy } from './literals.ts'

export interface CallForm {
  /** Its `body` is the arguments of `name`. With no such group, the body holds names too. */
  call: RegExp
  /** Where each argument has tags of its own. The call is then whole only if it has its `end`. */
  argument?: RegExp
  /** The body is in Python's or Gemma's notation, not JSON. */
  literals?: true
  /** What stands around the calls. */
  frame?: RegExp
  /** For a template that leaves calls to the text of a message. */
  write?(calls: ToolCall[]): string[]
}

export const CALL_TAGS = ['<tool_call>', '</tool_call>']

/** Qwen 2.5 and 3. A model whose template has no form is taught this one. */
export const TAGGED_JSON = {
  call: /<tool_call>(?<body>.*?)(?:<\/tool_call>|$)/gs,
  write: (calls) => calls.map((call) => `<tool_call>${callAsJson(call)}</tool_call>`),
} satisfies CallForm

/** SmolLM3's template asks for this, line breaks and spaces too, and the model strays if its calls are shown without. */
export const SPACED_JSON = {
  ...TAGGED_JSON,
  write: (calls) =>
    calls.map(
      (call) => `<tool_call>\n${callAsJson(call, 1).replace(/(,?)\n */g, (_, comma) => comma && ', ')}\n</tool_call>`,
    ),
} satisfies CallForm

function callAsJson(call: ToolCall, indent?: number): string {
  const json = JSON.stringify({ name: call.name, arguments: argumentsOf(call) }, null, indent)
  // An argument must not be able to end its call.
  return json.replaceAll('</tool_call>', '<\\/tool_call>')
}

export const LFM2 = {
  call: /<\|tool_call_start\|>(?<body>.*?)(?:<\|tool_call_end\|>|$)/gs,
  literals: true,
  write(calls) {
    const written = calls.map((call) => {
      const named = Object.entries(namedArguments(call)).map(([key, value]) => `${key}=${JSON.stringify(value)}`)
      return `${call.name}(${named.join(', ')})`
    })
    return [`<|tool_call_start|>[${written.join(', ')}]<|tool_call_end|>`]
  },
} satisfies CallForm

export const CALL_FORMS: CallForm[] = [
  TAGGED_JSON,
  LFM2,
  // Llama 3
  { call: /^\s*(?<body>\{\s*(?:"type":\s*"function",\s*)?"name":\s*"[^"]*",\s*"parameters".*)/gs },
  // Qwen3.5, Qwen3-Coder and Nemotron
  {
    call: /<function=(?<name>[^<>]*)>(?<body>.*?)(?:(?<end><\/function>)|$)/gs,
    argument: /<parameter=(?<key>[^<>]*)>\n?(?<value>.*?)(?:\n?<\/parameter>|$)/gs,
    frame: /<\/?tool_call>/g,
  },
  // GLM
  {
    call: /<tool_call>(?<name>[^<]*)(?<body>.*?)(?:(?<end><\/tool_call>)|$)/gs,
    argument: /<arg_key>(?<key>[^<]*)<\/arg_key>\s*<arg_value>(?<value>.*?)(?:<\/arg_value>|$)/gs,
  },
  // Gemma 4
  { call: /<\|tool_call>call:(?<name>[^{<]*)(?<body>.*?)(?:<tool_call\|>|$)/gs, literals: true, frame: /<\|"\|>/g },
  // OLMo 3
  { call: /<function_calls>(?<body>.*?)(?:<\/function_calls>|$)/gs, literals: true },
  // Mistral, and its older models
  { call: /\[TOOL_CALLS\](?<name>[^[]*)(?:\[CALL_ID\][^[]*)?\[ARGS\](?<body>.*?)(?=\[TOOL_CALLS\]|$)/gs },
  { call: /\[TOOL_CALLS\](?<body>.*)/gs },
  // DeepSeek V3 and R1, V3.1, and V4
  {
    call: /<｜tool▁call▁begin｜>function<｜tool▁sep｜>(?<name>[^\n<]*)\n```json(?<body>.*?)(?:```<｜tool▁call▁end｜>|$)/gs,
    frame: /<｜tool▁calls▁begin｜>|<｜tool▁calls▁end｜>/g,
  },
  {
    call: /<｜tool▁call▁begin｜>(?<name>[^<]*)<｜tool▁sep｜>(?<body>.*?)(?:<｜tool▁call▁end｜>|$)/gs,
    frame: /<｜tool▁calls▁begin｜>|<｜tool▁calls▁end｜>/g,
  },
  {
    call: /<｜DSML｜ ?invoke name="(?<name>[^"]*)">(?<body>.*?)(?:(?<end><\/｜DSML｜ ?invoke>)|$)/gs,
    argument:
      /<｜DSML｜ ?parameter name="(?<key>[^"]*)" string="(?:(?<isText>true)|false)">(?<value>.*?)(?:<\/｜DSML｜ ?parameter>|$)/gs,
    frame: /<\/?｜DSML｜[ \w]*calls>/g,
  },
  // gpt-oss, which names the tool before or after the channel
  { call: /(?:<\|channel\|>\w+)? to=functions\.(?<name>[^\s<]{1,200}).{0,80}?<\|message\|>(?<body>.*)/gs },
  // Muse
  {
    call: /<atem:invoke name="(?<name>[^"]*)">(?<body>.*?)(?:(?<end><\/atem:invoke>)|$)/gs,
    argument: /<atem:parameter name="(?<key>[^"]*)">(?<value>.*?)(?:<\/atem:parameter>|$)/gs,
    frame: /<\/?atem:function_calls>/g,
  },
  // Inkling
  { call: /(?:<\|message_model\|>|^)[^<]*<\|content_invoke_tool_json\|>(?<body>.*?)(?:<\|end_message\|>|$)/gs },
]

/** A message's text, followed by its calls. */
export function withToolCalls(
  { content, toolCalls }: Message,
  separator = '',
  form: Required<Pick<CallForm, 'write'>> = TAGGED_JSON,
): string {
  return [content, ...(toolCalls?.length ? form.write(toolCalls) : [])].filter(Boolean).join(separator)
}

type Call = Omit<ToolCall, 'id'>

/** Takes the calls out of a reply. One that is malformed is kept, so that the model hears what was wrong with it. */
export function extractToolCalls(
  text: string,
  form: CallForm = TAGGED_JSON,
  tools: ToolSpec[] = [],
): Pick<Message, 'content' | 'toolCalls'> {
  const calls = [...text.matchAll(form.call)].flatMap(({ groups = {} }) => callsIn(groups, form, tools))
  if (calls.length === 0) return { content: text }
  const content = text.replace(form.call, '').replace(form.frame ?? '', '')
  return { content: content.trim(), toolCalls: calls.map((call, index) => ({ id: `call_${index + 1}`, ...call })) }
}

function callsIn(found: Record<string, string>, { argument, literals }: CallForm, tools: ToolSpec[]): Call[] {
  const { body, end } = found
  const json = literals ? literalsAsJson(body) : body
  if (found.name === undefined) {
    const calls = [parseJson(`[${json}]`)].flat(2) as Record<string, unknown>[]
    if (calls.length > 0 && calls.every((call) => call?.name !== undefined)) return calls.map(namedCall)
    return [{ name: /"name"\s*:\s*"([^"]*)"/.exec(json)?.[1] ?? '', arguments: body }]
  }
  const name = found.name.trim()
  if (!argument) return [{ name, arguments: JSON.stringify(parseJson(json)) ?? body }]
  if (!end) return [{ name, arguments: body }]
  const schemas = propertiesOf(tools.find((tool) => tool.name === name))
  const entries = [...body.matchAll(argument)].map(({ groups: { key, value, isText } = {} }) => [
    key,
    isText ? value : typedBy(schemas[key], value),
  ])
  return [{ name, arguments: JSON.stringify(Object.fromEntries(entries)) }]
}

function namedCall(call: Record<string, unknown>): Call {
  const input = call.arguments ?? call.parameters ?? call.args ?? {}
  return { name: String(call.name), arguments: typeof input === 'string' ? input : JSON.stringify(input) }
}

function propertiesOf(tool?: ToolSpec): Record<string, unknown> {
  return (tool?.parameters as { properties?: Record<string, unknown> } | undefined)?.properties ?? {}
}

export function takesArguments(tool: ToolSpec): boolean {
  return Object.keys(propertiesOf(tool)).length > 0
}

/** Their text, if it is not JSON. */
export function argumentsOf(call: ToolCall): unknown {
  const parsed = parseJson(call.arguments)
  return parsed === undefined ? call.arguments : parsed
}

/** For a form in which every argument has a name, even those of a malformed call. */
export function namedArguments(call: ToolCall): object {
  const given = argumentsOf(call) || {}
  return typeof given === 'object' && !Array.isArray(given) ? given : { arguments: given }
}
