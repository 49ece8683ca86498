/** Tiny models with the configs and tokenizers of real ones, as far as llama.cpp cares. */
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { mapValues, type Weights } from '../../src/core/base/arrays.ts'
import { readSafetensors, writeSafetensors } from '../../src/core/formats/safetensors.ts'
import { noise } from '../compute/support.ts'
import { copyOf, readJson } from '../parity/fixtures.ts'
import { tinyModel } from '../support/cli.ts'

export const BYTES = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true, use_regex: false }
export const MARK_SPACES = { type: 'Replace', pattern: { String: ' ' }, content: '▁' }
const { model: BPE, added_tokens: ADDED } = readJson(tinyModel(), 'tokenizer.json')

/** As Llama 3 and Qwen split text. Digits are merged here, so that it shows how they are grouped. */
export function splitByWords(digits: string, ignoreMerges = false): object {
  const Regex = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|${digits}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
  const split = { type: 'Split', pattern: { Regex }, behavior: 'Isolated', invert: false }
  // No merge makes the last. The five rows that are left over pad the embeddings, as Qwen's do.
  const tokens = [
    ...Object.keys(BPE.vocab)
      .sort((a, b) => BPE.vocab[a] - BPE.vocab[b])
      .slice(0, 312),
    '12',
    '34',
    'Ġzebra',
  ]
  const merges = [...BPE.merges.filter((pair: string[]) => tokens.includes(pair.join(''))), ['1', '2'], ['3', '4']]
  return {
    pre_tokenizer: { type: 'Sequence', pretokenizers: [split, BYTES] },
    model: { ...BPE, vocab: numbered(tokens), merges, ignore_merges: ignoreMerges },
  }
}

/** As Llama 2 and Gemma do. The merges are in another order than the ids. */
export function inPieces(normalizer: object | null, pre_tokenizer: object | null = null): object {
  const merges = ['h e', '▁ t', '▁t he', 't h', 'e r', 's er', '▁ a', 'a n', '▁ ▁', 'i s', 's t', '▁ s', '▁ u']
  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`)
  const pieces = [
    ...merges.map((merge) => merge.replace(' ', '')).reverse(),
    ...'▁abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTU',
  ]
  const vocab = numbered([...ADDED.map(({ content }: { content: string }) => content), ...bytes, ...pieces])
  const decoders = [
    { type: 'Replace', pattern: { String: '▁' }, content: ' ' },
    { type: 'ByteFallback' },
    { type: 'Fuse' },
  ]
  return {
    normalizer,
    pre_tokenizer,
    decoder: { type: 'Sequence', decoders },
    model: { ...BPE, vocab, merges: merges.map((merge) => merge.split(' ')), byte_fallback: true },
  }
}

const numbered = (tokens: string[]) => Object.fromEntries(tokens.map((token, id) => [token, id]))

interface Changes {
  config?: object
  tokenizer?: object
  generation?: object
  template?: string
  weights?(weights: Weights): Weights
}

export function changed(family: string, { config = {}, tokenizer = {}, generation = {}, template, weights }: Changes) {
  const files = { 'config.json': config, 'tokenizer.json': tokenizer, 'generation_config.json': generation }
  const folder = copyOf(tinyModel(family), files)
  const file = join(folder, 'model.safetensors')
  if (weights) writeSafetensors(file, weights(readSafetensors(file)))
  if (template) writeFileSync(join(folder, 'chat_template.jinja'), template)
  return folder
}

/** Four times as wide, with new weights, so that every matrix has rows that q8_0 takes. */
export function widened(model: string): string {
  const config = readJson(model, 'config.json')
  const sizes = /^(hidden_size|intermediate_size|num_(attention|key_value)_heads|n_embd|n_head)$/
  const wider = mapValues<number, number>(config, (value, key) => (sizes.test(key) ? 4 * value : value))
  const folder = copyOf(model, { 'config.json': wider })
  const files = readdirSync(folder).filter((name) => name.endsWith('.safetensors'))
  const weights: Weights = Object.assign({}, ...files.map((name) => readSafetensors(join(folder, name))))
  // A convolution's taps, the vocabulary and the positions stay.
  const grown = (size: number) => (size <= 3 || size >= 320 ? size : 4 * size)
  const drawn = mapValues(weights, ({ shape, data }, name) => {
    const array = noise(name, /[qk]_(layer)?norm/.test(name) ? shape : shape.map(grown))
    // Without gains of either sign, Gemma's large embeddings make it repeat its last token.
    const isSigned = config.model_type === 'gemma3_text' && name === 'model.norm.weight'
    const valueAt = (value: number, at: number) =>
      isSigned ? value - 1 : shape.length === 2 ? value / 8 : data[at % data.length]
    return { shape: array.shape, data: array.data.map(valueAt) }
  })
  writeSafetensors(join(folder, 'model.safetensors'), drawn)
  return folder
}

/** The layers past the first two are copies of those with some noise. */
export const deepened = (layers: number) => (weights: Weights) => {
  const all = { ...weights }
  for (let layer = 2; layer < layers; layer++)
    for (const [name, array] of Object.entries(weights))
      if (name.includes(`layers.${layer % 2}.`)) {
        const own = name.replace(/\d+/, String(layer))
        all[own] = shaken({ [own]: array })[own]
      }
  return all
}

export function shaken(weights: Weights): Weights {
  return mapValues(weights, ({ shape, data }, name) => ({
    shape,
    data: noise(name, shape).data.map((value, at) => data[at] + value / 20),
  }))
}

export const GEMMA = {
  num_hidden_layers: 6,
  layer_types: [...Array(5).fill('sliding_attention'), 'full_attention'],
  query_pre_attn_scalar: 12,
  rope_parameters: {
    full_attention: { factor: 8, rope_theta: 900, rope_type: 'linear' },
    sliding_attention: { rope_theta: 10_000, rope_type: 'default' },
  },
}
