/** What llama.cpp calls each family and its tensors, and what its code takes for granted about them. */
import type { Design } from '../architectures/architecture.ts'

export interface Family {
  name: string
  activations: Design['activation'][]
  /** llama.cpp's name for each module outside the layers, and for each one within a layer. */
  outer: Record<string, string>
  inner: Record<string, string>
  /** The modules, by llama.cpp's names, whose bias it adds. */
  biased?: RegExp
  /** The matrices that lose too much in q8_0. */
  delicate?: string[]
  /** It rotates a head's neighbouring values against each other, where transformers pairs the two halves. */
  interleaves?: boolean
  /** Its heads together are as wide as the hidden state. */
  isSquare?: boolean
  /** Of so many layers, the last is not rotated. */
  unrotatedEvery?: number
  /** Of so many layers, all but the last see a sliding window, and rotate with this base. */
  sliding?: { every: number; theta: number }
}

const ATTENTION = { 'self_attn.q_proj': 'attn_q', 'self_attn.k_proj': 'attn_k', 'self_attn.v_proj': 'attn_v' }
const HEAD_NORMS = { 'self_attn.q_norm': 'attn_q_norm', 'self_attn.k_norm': 'attn_k_norm' }

const GATED = {
  activations: ['silu'],
  outer: { 'model.embed_tokens': 'token_embd', 'model.norm': 'output_norm', lm_head: 'output' },
  inner: {
    ...ATTENTION,
    'self_attn.o_proj': 'attn_output',
    input_layernorm: 'attn_norm',
    post_attention_layernorm: 'ffn_norm',
    'mlp.gate_proj': 'ffn_gate',
    'mlp.up_proj': 'ffn_up',
    'mlp.down_proj': 'ffn_down',
  },
} satisfies Partial<Family>

const TANH_GELU: Family['activations'] = ['gelu_new', 'gelu_pytorch_tanh']

/** By the `model_type` in config.json. */
export const FAMILIES: Record<string, Family> = {
  gpt2: {
    name: 'gpt2',
    activations: TANH_GELU,
    biased: /^(attn_|ffn_|output_norm)/,
    // A few of its last hidden values are far larger than the rest, and llama.cpp rounds those too.
    delicate: ['token_embd', 'output'],
    outer: {
      'transformer.wte': 'token_embd',
      'transformer.wpe': 'position_embd',
      'transformer.ln_f': 'output_norm',
      lm_head: 'output',
    },
    inner: {
      ln_1: 'attn_norm',
      'attn.c_attn': 'attn_qkv',
      'attn.c_proj': 'attn_output',
      ln_2: 'ffn_norm',
      'mlp.c_fc': 'ffn_up',
      'mlp.c_proj': 'ffn_down',
    },
  },
  llama: { ...GATED, name: 'llama', interleaves: true, biased: /^(attn_([qkv]|output)|ffn_(gate|up|down))$/ },
  smollm3: { ...GATED, name: 'smollm3', interleaves: true, unrotatedEvery: 4 },
  qwen2: { ...GATED, name: 'qwen2', isSquare: true, biased: /^attn_[qkv]$/ },
  qwen3: { ...GATED, name: 'qwen3', inner: { ...GATED.inner, ...HEAD_NORMS } },
  gemma3_text: {
    ...GATED,
    name: 'gemma3',
    activations: TANH_GELU,
    // Only its later releases read these two from the file.
    sliding: { every: 6, theta: 10_000 },
    inner: {
      ...GATED.inner,
      ...HEAD_NORMS,
      post_attention_layernorm: 'post_attention_norm',
      pre_feedforward_layernorm: 'ffn_norm',
      post_feedforward_layernorm: 'post_ffw_norm',
    },
  },
  lfm2: {
    name: 'lfm2',
    activations: ['silu'],
    isSquare: true,
    outer: { 'model.embed_tokens': 'token_embd', 'model.embedding_norm': 'token_embd_norm', lm_head: 'output' },
    inner: {
      ...ATTENTION,
      'self_attn.out_proj': 'attn_output',
      'self_attn.q_layernorm': 'attn_q_norm',
      'self_attn.k_layernorm': 'attn_k_norm',
      operator_norm: 'attn_norm',
      'conv.conv': 'shortconv.conv',
      'conv.in_proj': 'shortconv.in_proj',
      'conv.out_proj': 'shortconv.out_proj',
      ffn_norm: 'ffn_norm',
      'feed_forward.w1': 'ffn_gate',
      'feed_forward.w3': 'ffn_up',
      'feed_forward.w2': 'ffn_down',
    },
  },
}
