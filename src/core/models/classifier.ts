/** Hugging Face text classifiers. Texts are packed end to end with no padding, and each sees only itself. */
import { readFileSync } from 'node:fs'
import { setImmediate as nextTick } from 'node:timers/promises'
import { Tokenizer } from '@huggingface/tokenizers'
import * as tf from '@tensorflow/tfjs-core'
import { integers, scalar } from '../compute/arrays.ts'
import { type ArraysFor, jit } from '../compute/jit.ts'
import type { Classifier } from '../contracts/index.ts'
import type { Activity } from '../workbench.ts'
import { encoderOf } from './architectures/index.ts'
import { type ForwardInputs, forward } from './forward.ts'
import { openRepository, type Repository } from './hub/repository.ts'
import { loadWeights, readJsonObject } from './network.ts'
import { HIDDEN, PACK_TOKENS } from './pack.ts'

type Inputs = ForwardInputs & { firsts: tf.Tensor }

interface Request {
  tokens: number[]
  resolve(logits: number[]): void
  reject(error: unknown): void
}

const loaded = new Map<string, Promise<Classifier>>()

/** Downloads and reads a classifier, once in a process. */
export function loadClassifier(idOrFolder: string, onActivity?: (activity: Activity) => void): Promise<Classifier> {
  const classifier = loaded.get(idOrFolder) ?? openRepository(idOrFolder, { onActivity }).then(read)
  loaded.set(idOrFolder, classifier)
  classifier.catch(() => loaded.delete(idOrFolder))
  return classifier
}

async function read(repository: Repository): Promise<Classifier> {
  const config = readJsonObject(await repository.file('config.json'))
  const encoder = encoderOf(repository.name, config)
  const tokenizer = await loadTokenizer(repository)
  const weights = await loadWeights(repository, encoder)
  const names = (config.id2label ?? {}) as Record<number, string>
  const labels = Array.from(
    { length: weights['classifier.weight']?.shape[0] ?? 2 },
    (_, id) => names[id] ?? `LABEL_${id}`,
  )

  const compiled = jit((inputs: Inputs, frozen) => {
    const { hidden, linear } = forward(encoder, inputs, frozen)
    return { logits: encoder.classify(linear, tf.gather(hidden, inputs.firsts)) }
  }, weights)
  const waiting: Request[] = []

  async function answerWaiting(): Promise<void> {
    // Requests made in the same tick gather here.
    await nextTick()
    for (const pack of inPacks(waiting.splice(0))) {
      try {
        const { logits } = await compiled(inputsOf(pack.map(({ tokens }) => tokens)))
        for (const [row, { resolve }] of pack.entries())
          resolve([...logits.data.subarray(row * labels.length, (row + 1) * labels.length)])
      } catch (error) {
        for (const { reject } of pack) reject(error)
      }
    }
  }

  return {
    labels,
    exclusive: labels.length > 1 && !['multi_label_classification', 'regression'].includes(String(config.problem_type)),
    logits(text, keep = 'start') {
      const tokens = tokenizer.encode(text).ids
      // The first and the last token mark the text's ends, and always stay.
      const excess = Math.max(0, tokens.length - encoder.maxTokens)
      tokens.splice(keep === 'start' ? tokens.length - 1 - excess : 1, excess)
      return new Promise((resolve, reject) => {
        if (waiting.push({ tokens, resolve, reject }) === 1) void answerWaiting()
      })
    },
  }
}

function inPacks(requests: Request[]): Request[][] {
  const packs: Request[][] = []
  let room = 0
  for (const request of requests) {
    if (request.tokens.length > room) {
      packs.push([])
      room = PACK_TOKENS
    }
    packs[packs.length - 1].push(request)
    room -= request.tokens.length
  }
  return packs
}

function inputsOf(texts: number[][]): ArraysFor<Inputs> {
  const positions = texts.flatMap((tokens) => [...tokens.keys()])
  const firsts = [...positions.keys()].filter((row) => positions[row] === 0)
  const { length } = positions
  const mask = new Float32Array(length * length).fill(HIDDEN)
  for (const [text, first] of firsts.entries()) {
    const end = first + texts[text].length
    for (let row = first; row < end; row++) mask.fill(0, row * length + first, row * length + end)
  }
  const inOneRow = (values: number[]) => ({ shape: [1, length], axes: [null, 'tokens'], data: Int32Array.from(values) })
  return {
    text: {
      tokens: inOneRow(texts.flat()),
      positions: inOneRow(positions),
      mask: { shape: [1, 1, length, length], axes: [null, null, 'tokens', 'tokens'], data: mask },
    },
    firsts: integers('texts', firsts),
    loraScale: scalar(1),
  }
}

/** Older models have only a list of word pieces, from which transformers builds this same tokenizer. */
async function loadTokenizer(repository: Repository): Promise<Tokenizer> {
  const configFile = await repository.optionalFile('tokenizer_config.json')
  const config = configFile ? readJsonObject(configFile) : {}
  const whole = await repository.optionalFile('tokenizer.json')
  if (whole) return new Tokenizer(readJsonObject(whole), config)

  const pieces = readFileSync(await repository.file('vocab.txt'), 'utf8')
    .replace(/\r?\n$/, '')
    .split(/\r?\n/)
  const specials = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]'].filter((piece) => pieces.includes(piece))
  const withId = (piece: string) => [piece, pieces.indexOf(piece)]
  const definition = {
    added_tokens: specials.map((content) => ({
      id: pieces.indexOf(content),
      content,
      special: true,
      normalized: false,
    })),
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
  return new Tokenizer(definition, config)
}
