import { UserError } from '../base/errors.ts'
import { asStored, isStoredAs } from '../base/secrets.ts'
import type { ChatRequest, ChatSetup, Json, Message, ToolCall, Turn } from '../contracts/index.ts'
import type { Journal } from '../contracts/journal.ts'
import { takesArguments } from '../models/text/tool-calls.ts'
import type { Speak } from './completions.ts'
import { BrokenEnvironment, checkedSetup, shown } from './shapes.ts'
import { openTools, runTool } from './tools.ts'

const DEFAULT_TOOL_ROUNDS = 8

/** One conversation with a chat role: the function that `stage.chat` returns, with its tool loop. */
export function converse(
  role: string,
  setup: ChatSetup,
  journal: Journal,
  speak: Speak,
): (text: string) => Promise<string> {
  const { system, history = [], constrain, maxToolRounds = DEFAULT_TOOL_ROUNDS } = checkedSetup(role, setup)
  const tools = openTools(setup.tools ?? [])
  const thread = journal.nextId('chat', role)
  const specs = tools.length > 0 ? tools.map(({ spec }) => spec) : undefined
  const messages: Message[] = system ? [{ role: 'system', content: system }, ...history] : [...history]
  let recorded = 0

  async function takeTurn(allowedPrefixes: ChatRequest['allowedPrefixes']): Promise<Turn> {
    const id = journal.nextId(thread)
    const sent = asStored(messages.slice(recorded))
    let turn = journal.recall('turn', id)
    if (turn && !isStoredAs(JSON.stringify(sent), JSON.stringify(asStored(turn.sent)))) {
      throw new UserError('The environment has changed since this episode was recorded. Start a new session.')
    }
    // The model is sent what is stored, with no key, whether the turn is new or replayed.
    for (const [index, message] of (turn ? asStored(turn.sent) : sent).entries()) messages[recorded + index] = message
    turn ??= journal.add({
      kind: 'turn',
      id,
      role,
      thread,
      sent,
      ...(await speak(id, { messages: [...messages], tools: specs, allowedPrefixes })),
    })
    recorded = messages.push(turn.message)
    return turn
  }

  async function answerCall(call: ToolCall, run: () => Json | Promise<Json>): Promise<void> {
    const id = journal.nextId(thread, 'tool')
    const earlier = journal.recall('tool', id)
    if (earlier && tools.some(({ tool }) => tool.name === call.name && tool.replays)) await run()
    const { result } = earlier ?? journal.add({ kind: 'tool', id, role, call, result: await run() })
    messages.push({
      role: 'tool',
      toolCallId: call.id,
      content: typeof result === 'string' ? result : JSON.stringify(result),
    })
  }

  /** A tool with no arguments would only say the same again. */
  function prefixesAfter(round: number, called: string[]): ChatRequest['allowedPrefixes'] {
    const useful = specs?.filter(
      (spec) => round < maxToolRounds && (takesArguments(spec) || !called.includes(spec.name)),
    )
    const tools = useful?.map(({ name }) => name) ?? []
    if (constrain?.toolFirst && round === 0 && tools.length > 0) return { tools, texts: [] }
    return constrain?.answers && { tools, texts: constrain.answers }
  }

  return async (text) => {
    if (typeof text !== 'string')
      throw new BrokenEnvironment(`"${role}" was told ${shown(text)}. Give it text, as in say(task.prompt).`)
    messages.push({ role: 'user', content: text })
    if (specs && recorded === 0) messages[0] = { ...messages[0], tools: specs }
    const called: string[] = []
    for (let round = 0; ; round++) {
      const { toolCalls = [], content } = (await takeTurn(prefixesAfter(round, called))).message
      called.push(...toolCalls.map(({ name }) => name))
      const spent = round === maxToolRounds
      // Endpoints refuse a conversation with an unanswered call, so calls past the limit get an answer too.
      for (const call of toolCalls) {
        await answerCall(call, () => (spent ? { error: 'No more tool calls are allowed.' } : runTool(tools, call)))
      }
      if (toolCalls.length === 0 || spent) return content
    }
  }
}
