/** How an encoder's text becomes tokens. One that is too long for the model is cut short, or read in windows. */
import type { Tokenizer } from '@huggingface/tokenizers'
import type { Keep } from '../../contracts/models.ts'
import type { Repository } from '../../hub/repository.ts'
import { addedTokens, type Escape, protect } from '../text/control-tokens.ts'
import { encodeInTime, hubTokenizer } from '../text/hub-tokenizer.ts'
import { optionalJson, readJsonObject, readModelFile } from '../weights/network.ts'

/** Older models have only a list of word pieces, from which transformers builds this same tokenizer. */
export async function loadEncoderTokenizer(repository: Repository): Promise<Tokenizer> {
  const config = await optionalJson(repository, 'tokenizer_config.json')
  const whole = await repository.optionalFile('tokenizer.json')
  if (whole) return hubTokenizer(readJsonObject(whole), config)

  const vocabulary = readModelFile(await repository.file('vocab.txt'), String)
  const pieces = vocabulary.replace(/\r?\n$/, '').split(/\r?\n/)
  const specials = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]'].filter((piece) => pieces.includes(piece))
  const withId = (piece: string) => [piece, pieces.indexOf(piece)]
  const asAdded = (content: string) => ({ id: pieces.indexOf(content), content, special: true, normalized: false })
  const definition = {
    added_tokens: specials.map(asAdded),
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: config.tokenize_chinese_chars ?? true,
      strip_accents: config.strip_accents ?? null,
      lowercase: config.do_lower_case ?? true,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    model: {
      type: 'WordPiece',
      vocab: Object.fromEntries(pieces.map((piece, id) => [piece, id])),
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
    },
    post_processor: { type: 'BertProcessing', cls: withId('[CLS]'), sep: withId('[SEP]') },
    decoder: null,
  }
  return hubTokenizer(definition, config)
}

const escapes = new WeakMap<Tokenizer, Escape>()

/** All of a text, between the tokens that mark its ends. A `[SEP]` that it spells is only text. */
export function encodeText(tokenizer: Tokenizer, text: string): number[] {
  const specials = () => addedTokens(tokenizer).flatMap(({ content, special }) => (special ? content : []))
  const asText = escapes.get(tokenizer) ?? protect(tokenizer, specials())
  escapes.set(tokenizer, asText)
  return encodeInTime(tokenizer, asText(text))
}

/** Two texts as one, within `limit` tokens. The second loses its end, and so does a first that takes over half. */
export function encodePair(tokenizer: Tokenizer, first: string, second: string, limit: number): Pair {
  const ends = tokenizer.encode('a', { text_pair: 'a' }).ids.length - 2
  const lead = truncated(tokenizer, first, Math.floor(limit / 2))
  // RoBERTa parts them with two separators.
  if (ends > 3) lead.push(lead[lead.length - 1])
  const tokens = [...lead, ...truncated(tokenizer, second, limit - lead.length + 1).slice(1)]
  return { tokens, segments: tokens.map((_, at) => Number(at >= lead.length)) }
}

export type Pair = { tokens: number[]; segments: number[] }

/** Cuts a text down to `limit` tokens. The first and the last token mark the text's ends, and always stay. */
function truncated(tokenizer: Tokenizer, text: string, limit: number, keep: 'start' | 'end' = 'start'): number[] {
  const tokens = encodeText(tokenizer, text)
  const excess = Math.max(0, tokens.length - limit)
  tokens.splice(keep === 'start' ? tokens.length - 1 - excess : 1, excess)
  return tokens
}

/**
 * All of a text, in near-equal windows of at most `limit` tokens. Each has the two that mark a text's ends, and the
 * `prompt` that the text starts with.
 */
export function windowsOf(tokenizer: Tokenizer, text: string, limit: number, prompt = ''): number[][] {
  const tokens = encodeText(tokenizer, text)
  if (tokens.length <= limit) return [tokens]
  const lead = prompt ? Math.min(encodeText(tokenizer, prompt.trimEnd()).length - 1, Math.ceil(limit / 2)) : 1
  const inner = tokens.slice(lead, -1)
  const count = Math.ceil(inner.length / Math.max(1, limit - lead - 1))
  const edge = (window: number) => Math.round((window * inner.length) / count)
  const windows = Array.from({ length: count }, (_, at) => inner.slice(edge(at), edge(at + 1)))
  return windows.map((window) => [...tokens.slice(0, lead), ...window, ...tokens.slice(-1)])
}

/** The windows that a classifier reads. */
export function classifierWindows(tokenizer: Tokenizer, text: string, limit: number, keep?: Keep): number[][] {
  if (typeof keep !== 'number') return [truncated(tokenizer, text, limit, keep)]
  const windows = windowsOf(tokenizer, text.slice(text.length - keep), limit)
  return windows.length > 1 || keep >= text.length ? windows : [truncated(tokenizer, text, limit, 'end')]
}
