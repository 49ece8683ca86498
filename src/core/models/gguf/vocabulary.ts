/** A tokenizer's tokens and merges, as llama.cpp keeps them. */
import { float32, int32, type Metadata } from '../../formats/gguf.ts'
import { REPLY_TAGS } from '../text/tokenizer.ts'
import type { Definition, Splitting } from './splitting.ts'

const TYPES = { normal: 1, control: 3, userDefined: 4, unused: 5, byte: 6 }

/** One for each of the embeddings' `rows`, which may be more than the tokenizer has, or fewer. */
export function tokensOf({ model, added_tokens: added }: Definition, rows: number): (string | undefined)[] {
  const ids = new Map([...Object.entries(model.vocab), ...added.map(({ content, id }) => [content, id] as const)])
  const tokens = new Array<string | undefined>(rows).fill(undefined)
  for (const [token, id] of ids) if (id < rows) tokens[id] = token
  return tokens
}

export function vocabularyOf(definition: Definition, splitting: Splitting, rows: number): Metadata {
  const tokens = tokensOf(definition, rows)
  const added = new Map(definition.added_tokens.map((token) => [token.content, token]))
  const isPieces = splitting.kind === 'pieces'

  function typeOf(token?: string): number {
    if (token === undefined) return TYPES.unused
    if (isPieces && /^<0x[\dA-F]{2}>$/.test(token)) return TYPES.byte
    // llama.cpp does not print a control token.
    if (added.get(token)?.special && !REPLY_TAGS.includes(token)) return TYPES.control
    // It would look for Gemma's runs of ▁ in the text, and print them as they are.
    return added.has(token) && !(isPieces && /^▁+$/.test(token)) ? TYPES.userDefined : TYPES.normal
  }

  const listed = { tokens: tokens.map((token, id) => token ?? `[PAD${id}]`), token_type: int32(tokens.map(typeOf)) }
  const { merges } = definition.model
  if (splitting.kind === 'bytes') {
    return {
      model: 'gpt2',
      pre: splitting.pre,
      ...listed,
      merges: merges.map((merge) => [merge].flat().join(' ')),
      clean_spaces: false,
    }
  }
  // There llama.cpp joins the pair that makes the token with the best score, so that is the rank of its first merge.
  const ranks = new Map<string | undefined, number>()
  for (const [rank, merge] of merges.entries()) {
    const token = typeof merge === 'string' ? merge.replace(' ', '') : merge.join('')
    if (!ranks.has(token)) ranks.set(token, rank)
  }
  return {
    model: 'llama',
    pre: 'default',
    ...listed,
    scores: float32(tokens.map((token) => -(ranks.get(token) ?? merges.length))),
    add_space_prefix: splitting.space === 'each',
  }
}
