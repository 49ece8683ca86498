/** What llama.cpp has to be told of a model's layers, once it is certain that it would compute them as Reins does. */
import { prefixed } from '../../base/arrays.ts'
import { float32, int32, type Metadata, type Tensor, uint32 } from '../../formats/gguf.ts'
import type { Architecture, Attention } from '../architectures/architecture.ts'
import { scalingOf, stretch } from '../architectures/rotary.ts'
import type { Family } from './families.ts'
import { beyondLlamaCpp } from './refusal.ts'

/** llama.cpp knows Gemma 3 27B by its layers, and scales its queries in another way. */
const GEMMA_27B_LAYERS = 62

const thetaOf = (attention?: Attention) => attention?.theta && (attention.rope?.rope_theta ?? attention.theta)
const attentionIn = ({ layers, design }: Architecture) =>
  Array.from({ length: layers }, (_, layer) => design.attentionOf(layer))
/** The layers that rotate and see everything all do so alike. */
const fullAttentionIn = (architecture: Architecture) =>
  attentionIn(architecture).find((each) => each?.theta && !each.window)

export function refuseOtherDesign(model: string, architecture: Architecture, family: Family): void {
  const { design, layers, width, heads, headSize } = architecture
  const { sliding, unrotatedEvery = Infinity } = family
  const refuse = (what: string) => {
    throw beyondLlamaCpp(model, what)
  }
  if (!family.activations.includes(design.activation)) refuse(`its activation, ${design.activation}`)
  if (family.isSquare && heads * headSize !== width) refuse('its head_dim')
  const scalar = family.name === 'gemma3' && layers === GEMMA_27B_LAYERS ? Math.floor(width / heads) : headSize
  if ((design.queryScale ?? scalar ** -0.5) !== scalar ** -0.5) refuse('its query_pre_attn_scalar')

  for (const [layer, attention] of attentionIn(architecture).entries()) {
    if (!attention || family.name === 'gpt2') continue
    const slides = sliding !== undefined && (layer + 1) % sliding.every !== 0
    const scaling = scalingOf(attention.rope)
    if (Boolean(attention.window) !== slides) refuse('which of its layers have a sliding window')
    if (!attention.theta !== ((layer + 1) % unrotatedEvery === 0)) refuse('which of its layers have no RoPE')
    if (slides && (thetaOf(attention) !== sliding.theta || scaling !== 'default'))
      refuse('the RoPE of its sliding layers')
    if (scaling === 'llama3' && family.name !== 'llama') refuse('its RoPE scaling')
  }
}

export function dimensionsOf(architecture: Architecture, { name, sliding }: Family, tensors: Tensor[]): Metadata {
  const { layers, maxTokens, width, heads, keyHeads, headSize, design } = architecture
  const shapeOf = (end: string) => tensors.find((tensor) => tensor.name.endsWith(end))?.array.shape ?? []
  const all = attentionIn(architecture)
  const full = fullAttentionIn(architecture)
  const [theta, window] = [thetaOf(full), all[0]?.window]
  return prefixed(`${name}.`, {
    block_count: uint32(layers),
    context_length: uint32(maxTokens),
    embedding_length: uint32(width),
    feed_forward_length: uint32(shapeOf('ffn_up.weight')[0]),
    'attention.head_count': uint32(heads),
    'attention.head_count_kv': uint32(keyHeads),
    'attention.key_length': uint32(headSize),
    'attention.value_length': uint32(headSize),
    [`attention.layer_norm${name === 'gpt2' ? '' : '_rms'}_epsilon`]: float32(design.epsilon),
    ...(theta && { 'rope.freq_base': float32(theta), 'rope.dimension_count': uint32(headSize) }),
    ...(full?.rope &&
      scalingOf(full.rope) === 'linear' && {
        'rope.scaling.type': 'linear',
        'rope.scaling.factor': float32(full.rope.factor),
      }),
    ...(sliding &&
      window && { 'attention.sliding_window': uint32(window), 'rope.freq_base_swa': float32(sliding.theta) }),
    ...(name === 'lfm2' && {
      // A layer with no key heads is a convolution.
      'attention.head_count_kv': int32(all.map((attention) => (attention ? keyHeads : 0))),
      'shortconv.l_cache': uint32(shapeOf('shortconv.conv.weight')[1] ?? 3),
    }),
  })
}

/** Llama 3's scaling goes into the file as what each frequency is divided by. */
export function ropeTensorsOf(architecture: Architecture): Tensor[] {
  const { headSize } = architecture
  const full = fullAttentionIn(architecture)
  const theta = thetaOf(full)
  if (!theta || scalingOf(full?.rope) !== 'llama3') return []
  const data = Float32Array.from({ length: headSize / 2 }, (_, pair) => {
    const frequency = theta ** ((-2 * pair) / headSize)
    return frequency / stretch(frequency, full?.rope)
  })
  return [{ name: 'rope_freqs.weight', type: 'f32', array: { shape: [data.length], data } }]
}
