/** llama.cpp does not read a tokenizer's rules. It has its own, by name, so tokenizer.json has to match one of those. */
import { z } from 'zod'

const Pattern = z.object({ String: z.string().optional(), Regex: z.string().optional() })
const Step = z.looseObject({ type: z.string(), pattern: Pattern.optional() })
type Step = z.infer<typeof Step>

const Added = z.object({
  id: z.int(),
  content: z.string(),
  special: z.boolean().default(false),
  normalized: z.boolean().default(false),
  lstrip: z.boolean().default(false),
  rstrip: z.boolean().default(false),
})

export const Definition = z.object({
  added_tokens: z.array(Added).default([]),
  normalizer: Step.nullish(),
  pre_tokenizer: Step.nullish(),
  model: z.object({
    // GPT-2's own file names none.
    type: z.literal('BPE').optional(),
    vocab: z.record(z.string(), z.int()),
    merges: z.array(z.union([z.string(), z.tuple([z.string(), z.string()])])),
    byte_fallback: z.boolean().nullish(),
    ignore_merges: z.boolean().nullish(),
    continuing_subword_prefix: z.literal('').nullish(),
    end_of_word_suffix: z.literal('').nullish(),
  }),
})
export type Definition = z.infer<typeof Definition>

export type Splitting =
  | { kind: 'bytes'; pre: string }
  /** As SentencePiece. It puts a space before `each` stretch of text between added tokens, or before the `first`. */
  | { kind: 'pieces'; space?: 'each' | 'first' }

const words = (digits: string) =>
  String.raw`split (?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|${digits}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+, bytes`

const PRE_TOKENIZERS = new Map([
  ['words, bytes', 'gpt-2'],
  ['digits, words, bytes', 'smollm'],
  [words('\\p{N}'), 'qwen2'],
  [`${words('\\p{N}{1,3}')}, whole words`, 'llama-bpe'],
  // The same, but that a word in the vocabulary still goes through the merges.
  [words('\\p{N}{1,3}'), 'smaug-bpe'],
])

const PIECES = new Map<string, 'each' | 'first' | undefined>([
  ['prepend, mark spaces', 'each'],
  ['metaspace first', 'first'],
  ['metaspace never', undefined],
  ['mark spaces', undefined],
  // Gemma's, which splits at spaces when none is left.
  ['mark spaces, split at spaces', undefined],
])

/** Nothing, if llama.cpp has no such rules. */
export function splittingOf({ normalizer, pre_tokenizer, model }: Definition): Splitting | undefined {
  const steps = [normalizer, pre_tokenizer].flatMap(stepsIn).map(nameOf)
  if (model.ignore_merges) steps.push('whole words')
  // Qwen's NFC is let pass. llama.cpp skips it, which matters only for a letter typed apart from its accent.
  const pre = PRE_TOKENIZERS.get(steps.slice(steps[0] === 'NFC' ? 1 : 0).join(', '))
  if (pre) return { kind: 'bytes', pre }
  const rules = steps.join(', ')
  return model.byte_fallback && PIECES.has(rules) ? { kind: 'pieces', space: PIECES.get(rules) } : undefined
}

function stepsIn(step?: Step | null): Step[] {
  if (step?.type !== 'Sequence') return step ? [step] : []
  return z
    .array(Step)
    .parse(step.normalizers ?? step.pretokenizers)
    .flatMap(stepsIn)
}

/** A step that is set up in any other way keeps its type as its name, which no table has. */
function nameOf({ type, pattern, ...step }: Step): string {
  if (type === 'ByteLevel' && !step.add_prefix_space) return step.use_regex === false ? 'bytes' : 'words, bytes'
  if (type === 'Digits' && step.individual_digits) return 'digits'
  if (type === 'Split' && pattern?.String === ' ') return 'split at spaces'
  if (type === 'Split' && step.behavior === (step.invert ? 'Removed' : 'Isolated')) return `split ${pattern?.Regex}`
  if (type === 'Prepend' && step.prepend === '▁') return 'prepend'
  if (type === 'Replace' && pattern?.String === ' ' && step.content === '▁') return 'mark spaces'
  if (type === 'Metaspace' && step.replacement === '▁' && step.split === false)
    return `metaspace ${step.prepend_scheme}`
  return type
}
