/** Writes a Llama checkpoint as the Q8_0 GGUF file that llama.cpp reads. Its converter is not part of its binaries. */
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { bytesOf, type NdArray, sizeOf } from '../../src/core/base/arrays.ts'
import { readSafetensors, shapesIn } from '../../src/core/formats/safetensors.ts'
import { insist } from './case.ts'

const VERSION = 3
const ALIGNMENT = 32
const TYPES = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 }
const TENSOR_TYPES = { float32: 0, q8: 8 }
/** In Q8_0, so many values share a scale of 16 bits. */
const BLOCK = 32
const TOKEN_TYPES = { normal: 1, control: 3 }

const NAMES = {
  'model.embed_tokens': 'token_embd',
  'model.norm': 'output_norm',
  lm_head: 'output',
  'model.layers': 'blk',
  input_layernorm: 'attn_norm',
  post_attention_layernorm: 'ffn_norm',
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.o_proj': 'attn_output',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
}

const u32 = (value: number) => bytesOf(Uint32Array.of(value))
const u64 = (value: number) => bytesOf(BigUint64Array.of(BigInt(value)))
const sized = (value: string) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)])
const paddingAfter = (length: number) => new Uint8Array(-length & (ALIGNMENT - 1))

const whole = (value: number) => [u32(TYPES.uint32), u32(value)]
const float = (value: number) => [u32(TYPES.float32), bytesOf(Float32Array.of(value))]
const text = (value: string) => [u32(TYPES.string), sized(value)]
const list = (type: number, items: Uint8Array[]) => [u32(TYPES.array), u32(type), u64(items.length), ...items]

/** transformers rotates a head's two halves against each other, and llama.cpp its neighbouring rows. */
function interleaved({ shape: [rows, width], data }: NdArray<Float32Array>, headSize: number): Float32Array {
  const result = new Float32Array(data.length)
  for (let row = 0; row < rows; row++) {
    const inHead = row % headSize
    const from = row - inHead + (inHead >> 1) + (inHead % 2) * (headSize / 2)
    result.set(data.subarray(from * width, (from + 1) * width), row * width)
  }
  return result
}

/** The bits of the float16 nearest to a number that is not negative. */
function asHalf(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)))
  return ((exponent + 14) << 10) + Math.round(value * 2 ** (10 - exponent))
}

function inQ8(values: Float32Array): Buffer {
  const bytes = Buffer.alloc((values.length / BLOCK) * (BLOCK + 2))
  for (let start = 0, to = 0; start < values.length; start += BLOCK, to += BLOCK + 2) {
    let largest = 0
    for (let at = 0; at < BLOCK; at++) largest = Math.max(largest, Math.abs(values[start + at]))
    bytes.writeUInt16LE(asHalf(largest / 127), to)
    const factor = largest && 127 / largest
    for (let at = 0; at < BLOCK; at++) bytes[to + 2 + at] = Math.round(values[start + at] * factor)
  }
  return bytes
}

export function writeGguf(model: string, file: string): void {
  const read = (name: string) => JSON.parse(readFileSync(join(model, name), 'utf8'))
  const [config, tokenizer] = [read('config.json'), read('tokenizer.json')]
  const isLikeSmolLm = config.model_type === 'llama' && !config.rope_scaling && tokenizer.model.merges
  insist(isLikeSmolLm, 'only a model like SmolLM2 can be written for llama.cpp.')
  const tokens: string[] = []
  for (const [token, id] of Object.entries<number>(tokenizer.model.vocab)) tokens[id] = token
  const specials = new Set(tokenizer.added_tokens.map(({ id }: { id: number }) => id))
  const kinds = tokens.map((_, id) => u32(specials.has(id) ? TOKEN_TYPES.control : TOKEN_TYPES.normal))
  const merges = tokenizer.model.merges.map((merge: string | string[]) => sized([merge].flat().join(' ')))
  const settings = {
    'general.architecture': text('llama'),
    'llama.block_count': whole(config.num_hidden_layers),
    'llama.context_length': whole(config.max_position_embeddings),
    'llama.embedding_length': whole(config.hidden_size),
    'llama.feed_forward_length': whole(config.intermediate_size),
    'llama.attention.head_count': whole(config.num_attention_heads),
    'llama.attention.head_count_kv': whole(config.num_key_value_heads),
    'llama.attention.layer_norm_rms_epsilon': float(config.rms_norm_eps),
    'llama.rope.freq_base': float(config.rope_theta),
    'tokenizer.ggml.model': text('gpt2'),
    'tokenizer.ggml.pre': text('smollm'),
    'tokenizer.ggml.tokens': list(TYPES.string, tokens.map(sized)),
    'tokenizer.ggml.token_type': list(TYPES.int32, kinds),
    'tokenizer.ggml.merges': list(TYPES.string, merges),
    'tokenizer.ggml.eos_token_id': whole(config.eos_token_id),
    'tokenizer.chat_template': text(read('tokenizer_config.json').chat_template),
  }

  const checkpoint = join(model, 'model.safetensors')
  const weights = Object.entries(shapesIn(checkpoint))
  const parts = [Buffer.from('GGUF'), u32(VERSION), u64(weights.length), u64(Object.keys(settings).length)]
  for (const [name, value] of Object.entries(settings)) parts.push(sized(name), Buffer.concat(value))
  let offset = 0
  for (const [name, shape] of weights) {
    const renamed = Object.entries(NAMES).reduce((sofar, [theirs, ours]) => sofar.replace(theirs, ours), name)
    const [type, bytes] =
      shape.length > 1 ? [TENSOR_TYPES.q8, (sizeOf(shape) / BLOCK) * (BLOCK + 2)] : [TENSOR_TYPES.float32, 4 * shape[0]]
    parts.push(sized(renamed), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset))
    offset += bytes + paddingAfter(bytes).length
  }
  const header = Buffer.concat(parts)
  writeFileSync(file, Buffer.concat([header, paddingAfter(header.length)]))
  const headSize = config.hidden_size / config.num_attention_heads
  for (const [name, shape] of weights) {
    const { [name]: weight } = readSafetensors(checkpoint, (each) => each === name)
    const data = /[qk]_proj/.test(name) ? interleaved(weight, headSize) : weight.data
    const bytes = shape.length > 1 ? inQ8(data) : bytesOf(data)
    appendFileSync(file, Buffer.concat([bytes, paddingAfter(bytes.length)]))
  }
}
