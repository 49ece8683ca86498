/** Constrained decoding: a reply has to start with one of a few runs of tokens, and is free from there on. */
import type { ChatRequest, Decoding, Message, ToolSpec } from '../../contracts/index.ts'
import type { Tokenizer } from '../text/tokenizer.ts'
import { extractToolCalls, takesArguments } from '../text/tool-calls.ts'
import { chooseToken } from './choose-token.ts'

const ASKED: Message[] = [{ role: 'user', content: 'Go on.' }]

/** The openings as this model's template would write them. A call with no arguments is a whole reply. */
export function openingTokens(tokenizer: Tokenizer, { openings, tools = [] }: ChatRequest): number[][] {
  if (!openings) return []
  const written = (message: Omit<Message, 'role'>) => {
    const [{ tokens, start }] = tokenizer.replies(ASKED, [{ role: 'assistant', ...message }])
    return tokens.slice(start)
  }
  function callOf(tool: ToolSpec): number[] {
    const [bare, filled] = ['{}', '{"a":1}'].map((input) =>
      written({ content: '', toolCalls: [{ id: 'call_1', name: tool.name, arguments: input }] }),
    )
    if (extractToolCalls(tokenizer.decode(bare)).toolCalls?.[0].name !== tool.name) return []
    return takesArguments(tool)
      ? bare.slice(
          0,
          bare.findIndex((token, at) => token !== filled[at]),
        )
      : bare
  }
  // An empty opening allows anything, which is right for a template whose calls are in a form that is not read.
  return [
    ...tools.filter(({ name }) => openings.tools.includes(name)).map(callOf),
    ...openings.texts.map((content) => written({ content, unfinished: true })),
  ]
}

/** Picks the token after `tokens`, among those that keep to an opening. */
export function chooseWithin(
  openings: number[][],
  tokens: number[],
  probs: Float32Array,
  decoding: Decoding,
  draw: number,
): number {
  const open = openings.filter((opening) => opening.every((token, at) => token === (tokens[at] ?? token)))
  if (open.length === 0 || open.some(({ length }) => length <= tokens.length)) return chooseToken(probs, decoding, draw)
  const allowed = [...new Set(open.map((opening) => opening[tokens.length]))]
  const weights = allowed.map((token) => probs[token] + Number.MIN_VALUE)
  const total = weights.reduce((sum, weight) => sum + weight)
  return allowed[
    chooseToken(
      Float32Array.from(weights, (weight) => weight / total),
      decoding,
      draw,
    )
  ]
}
