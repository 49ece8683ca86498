import { join } from 'node:path'
import { Template } from '@huggingface/jinja'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { exportGguf } from '../../src/core/app/exporting/gguf.ts'
import { mapValues, type Weights } from '../../src/core/base/arrays.ts'
import { Random } from '../../src/core/base/random.ts'
import type { Message, ModelOptions, Reply, Sampled } from '../../src/core/contracts/index.ts'
import type { Quantization } from '../../src/core/models/gguf/convert.ts'
import { inProcess } from '../../src/core/models/language-model.ts'
import { localPolicy } from '../../src/core/models/local-policy.ts'
import { newAdapters } from '../../src/core/models/weights/adapter.ts'
import { loadNetwork } from '../../src/core/models/weights/network.ts'
import { noise } from '../compute/support.ts'
import {
  changed,
  deepened,
  GEMMA,
  inPieces,
  MARK_SPACES,
  shaken,
  splitByWords,
  widened,
} from '../models/gguf-models.ts'
import { respecify, withRun } from '../models/trained.ts'
import {
  type Choice,
  installLlamaCpp,
  type Llama,
  type LlamaModel,
  openLlamaCpp,
  type Sequence,
} from '../peers/llama-cpp.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'

const TOKENS = 16
const lora = { rank: 3, alpha: 5 }
const CHATS: Message[][] = [
  [{ role: 'user', content: 'Name the largest planet, and say why it is so.' }],
  [
    { role: 'system', content: 'Answer briefly.' },
    { role: 'user', content: "It's 12345 , isn't it ?\n\n   the other zebra: café 猫 🙂" },
    { role: 'assistant', content: 'No.' },
    { role: 'user', content: 'Then count from 1 to 20.' },
  ],
]
/** By how much the log-probability of a token may differ. */
const TOLERANCES = { f16: 0.05, q8_0: 0.4 }

let llama: Llama
beforeAll(async () => {
  llama = await openLlamaCpp(installLlamaCpp(), 1)
})

/** As llama.cpp's server does it, from nothing but the file. */
function promptIn(model: LlamaModel, messages: Message[]): number[] {
  const { bos, bosString, eosString, shouldPrependBosToken: addsBos } = model.tokens
  const given = { bos_token: bosString, eos_token: eosString, add_generation_prompt: true, enable_thinking: true }
  const text = new Template(model.fileInfo.metadata.tokenizer.chat_template).render({ messages, ...given })
  if (!addsBos) return model.tokenize(text, true)
  return [bos, ...model.tokenize(text.startsWith(bosString) ? text.slice(bosString.length) : text, true)]
}

/** llama.cpp's greedy choice at each place of a reply. */
async function choicesAlong(sequence: Sequence, prompt: number[], reply: number[]): Promise<Choice[]> {
  await sequence.clearHistory()
  const steps = sequence.evaluateWithMetadata(prompt, { confidence: true }, { temperature: 0, yieldEogToken: true })
  const choices: Choice[] = []
  for (const at of reply.keys()) choices.push((await steps.next(reply[at - 1])).value as Choice)
  await steps.return()
  return choices
}

interface Run {
  options?: ModelOptions
  allWeights?: boolean
  /** The base is a real model, which the adapter must not ruin. */
  isTrained?: boolean
}

async function expectSameReplies(base: string, { options, allWeights, isTrained }: Run = {}) {
  const network = await loadNetwork({ base, options, precision: 'fp32' })
  const weights: Weights = allWeights
    ? shaken(network.weights)
    : mapValues(newAdapters(network, lora.rank, ['all'], new Random(0)), ({ shape }, name) => ({
        shape,
        data: noise(name, shape).data.map((value) => value / (isTrained ? 50 : 20)),
      }))
  const ours = inProcess({ network, adapter: { weights, lora } })
  const decoding = { temperature: 0, maxTokens: TOKENS, topP: 1 }
  const replies = await Promise.all(
    CHATS.map((messages) => localPolicy('mine', ours).reply?.({ messages, decoding, seed: 0 })),
  )
  const workbench = await withRun({ kind: 'language-model', base, revision: network.revision ?? null, lora }, weights)
  respecify(workbench, { model: { name: base, base, options } })

  for (const quantize of ['f16', 'q8_0'] as Quantization[]) {
    const { out } = await exportGguf(workbench, 'mine', { out: join(temporaryFolder(), 'mine.gguf'), quantize })
    const model = await llama.loadModel({ modelPath: out })
    const context = await model.createContext({ contextSize: 256, threads: 1 })
    // A model waits for ever for a context that was collected as garbage.
    onTestFinished(() => context.dispose().then(() => model.dispose()))
    const sequence = context.getSequence()
    expect(network.tokenizer.stops.filter((token) => !model.isEogToken(token))).toEqual([])

    for (const [index, messages] of CHATS.entries()) {
      const { prompt, tokens } = (replies[index] as Reply).sampled as Sampled
      expect(promptIn(model, messages)).toEqual(prompt)
      const text = messages[0].content
      expect(model.detokenize(model.tokenize(text, false))).toBe(text)

      const theirs = await choicesAlong(sequence, prompt, tokens)
      const instead = theirs.map(({ token }, at) => [...prompt, ...tokens.slice(0, at), token])
      const [ofOurs, ...ofTheirs] = await ours.logProbs([
        { tokens: [...prompt, ...tokens], start: prompt.length },
        ...instead.map((each) => ({ tokens: each, start: each.length - 1 })),
      ])
      for (const [at, { confidence }] of theirs.entries()) {
        expect(Math.abs(Math.log(confidence) - ofTheirs[at][0]), quantize).toBeLessThan(TOLERANCES[quantize])
        // Random weights make near ties, which rounding decides.
        expect(ofOurs[at] - ofTheirs[at][0], quantize).toBeLessThan(TOLERANCES[quantize])
      }
      if (isTrained)
        expect(
          theirs.map(({ token }) => token),
          quantize,
        ).toEqual(tokens)
    }
  }
}

const TURNS =
  "{% for m in messages %}{{ '<|start|>' + m.role + '\n' + m.content + eos_token + '\n' }}{% endfor %}<|start|>assistant\n"
const PLAIN_TURNS = TURNS.replaceAll('<|start|>', 'the ')
const METASPACE = { type: 'Metaspace', replacement: '▁', prepend_scheme: 'first', split: false }
const withoutBiases = (weights: Weights) =>
  Object.fromEntries(Object.entries(weights).filter(([name]) => !name.endsWith('bias')))

test.each<[string, () => string, Run?]>([
  ['gpt2, which has no template', () => tinyModel('gpt2')],
  ['gpt2 with every weight trained', () => tinyModel('gpt2'), { allWeights: true }],
  ['llama as Llama 3', () => changed('llama', { tokenizer: splitByWords('\\p{N}{1,3}', true) })],
  [
    'llama as TinyLlama, whose template has no BOS',
    () =>
      changed('llama', {
        tokenizer: inPieces({ type: 'Sequence', normalizers: [{ type: 'Prepend', prepend: '▁' }, MARK_SPACES] }),
        template: PLAIN_TURNS,
      }),
  ],
  [
    'llama with a space before the first text alone',
    () => changed('llama', { tokenizer: inPieces(null, METASPACE), template: PLAIN_TURNS }),
  ],
  ['llama with no such space after its BOS', () => changed('llama', { tokenizer: inPieces(null, METASPACE) })],
  [
    'smollm3',
    () =>
      changed('smollm3', {
        config: { num_hidden_layers: 4, no_rope_layers: [1, 1, 1, 0] },
        tokenizer: splitByWords('\\p{N}{1,3}'),
        weights: deepened(4),
      }),
  ],
  [
    'qwen2 with several stop tokens',
    () =>
      changed('qwen2', {
        config: { use_sliding_window: false },
        tokenizer: { ...splitByWords('\\p{N}'), normalizer: { type: 'NFC' } },
        generation: { eos_token_id: [2, 0, 1] },
        template: TURNS,
      }),
  ],
  [
    'qwen3 with thinking off',
    () => changed('qwen3', { template: `${TURNS}{% if enable_thinking is false %}<think></think>{% endif %}` }),
    { options: { thinking: false } },
  ],
  [
    'gemma3_text',
    () =>
      changed('gemma3', {
        config: GEMMA,
        tokenizer: inPieces(MARK_SPACES, {
          type: 'Split',
          pattern: { String: ' ' },
          behavior: 'MergedWithPrevious',
          invert: false,
        }),
        weights: deepened(6),
      }),
  ],
  ['lfm2', () => changed('lfm2', { config: { conv_bias: false }, weights: withoutBiases })],
])('llama.cpp gives the prompts and greedy tokens of Reins: %s', (_, base, run) =>
  expectSameReplies(widened(base()), run),
)

test('so it does where rows are too short for q8_0', () => expectSameReplies(tinyModel()))

test('and on the default model', () => expectSameReplies('HuggingFaceTB/SmolLM2-135M-Instruct', { isTrained: true }))
