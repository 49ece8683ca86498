/** BERT, DistilBERT and RoBERTa: the same post-norm blocks under different names. Dropout is never applied. */
import * as tf from '@tensorflow/tfjs-core'
import { z } from 'zod'
import { type Encoder, inEveryLayer, Layers, Positions, Width } from './architecture.ts'
import { ACTIVATIONS, Activation, layerNorm } from './blocks.ts'

const BertConfig = z.object({
  num_hidden_layers: Layers.default(12),
  hidden_size: Width.default(768),
  num_attention_heads: Width.default(12),
  max_position_embeddings: Positions.default(512),
  hidden_act: Activation.default('gelu'),
  layer_norm_eps: z.number().default(1e-12),
  position_embedding_type: z.literal('absolute').optional(),
  is_decoder: z.literal(false).optional(),
})

const DistilBertConfig = z.object({
  n_layers: Layers.default(6),
  dim: Width.default(768),
  n_heads: Width.default(12),
  max_position_embeddings: Positions.default(512),
  activation: Activation.default('gelu'),
})

const BERT = {
  body: 'bert',
  firstPosition: 0,
  hasSegments: true,
  blocks: 'bert.encoder.layer',
  projections: ['attention.self.query', 'attention.self.key', 'attention.self.value'],
  attended: 'attention.output.dense',
  attentionNorm: 'attention.output.LayerNorm',
  up: 'intermediate.dense',
  down: 'output.dense',
  mlpNorm: 'output.LayerNorm',
  pooler: 'bert.pooler.dense',
  squash: (x: tf.Tensor) => tf.tanh(x),
  head: 'classifier',
}

const DISTILBERT: typeof BERT = {
  ...BERT,
  body: 'distilbert',
  hasSegments: false,
  blocks: 'distilbert.transformer.layer',
  projections: ['attention.q_lin', 'attention.k_lin', 'attention.v_lin'],
  attended: 'attention.out_lin',
  attentionNorm: 'sa_layer_norm',
  up: 'ffn.lin1',
  down: 'ffn.lin2',
  mlpNorm: 'output_layer_norm',
  pooler: 'pre_classifier',
  squash: (x) => tf.relu(x),
}

const ROBERTA: typeof BERT = {
  ...BERT,
  body: 'roberta',
  // Positions are counted from after the padding token's id.
  firstPosition: 2,
  blocks: 'roberta.encoder.layer',
  pooler: 'classifier.dense',
  head: 'classifier.out_proj',
}

export function roberta(json: unknown): Encoder {
  return encoder(BertConfig.parse(json), ROBERTA)
}

export function bert(json: unknown): Encoder {
  return encoder(BertConfig.parse(json), BERT)
}

export function distilbert(json: unknown): Encoder {
  const { n_layers, dim, n_heads, activation, ...rest } = DistilBertConfig.parse(json)
  const config = { num_hidden_layers: n_layers, hidden_size: dim, num_attention_heads: n_heads, hidden_act: activation }
  return encoder(BertConfig.parse({ ...config, ...rest }), DISTILBERT)
}

function encoder(config: z.infer<typeof BertConfig>, parts: typeof BERT): Encoder {
  const headSize = config.hidden_size / config.num_attention_heads
  const activate = ACTIVATIONS[config.hidden_act]
  const linears = [...parts.projections, parts.attended, parts.up, parts.down]

  return {
    width: config.hidden_size,
    linears: inEveryLayer(parts.blocks, config.num_hidden_layers, linears),
    headSize,
    maxTokens: config.max_position_embeddings - parts.firstPosition,
    layers: config.num_hidden_layers,
    head: parts.head,

    rename(stored) {
      // Old checkpoints store a list of positions, and the heads that guess masked words are never used.
      if (/position_ids$|^(cls\.|lm_head\.|vocab_)/.test(stored)) return undefined
      // One that was saved with no head has no prefix, and the first ones have TensorFlow's names for a norm's weights.
      const name = /^(embeddings|encoder|transformer|pooler)\./.test(stored) ? `${parts.body}.${stored}` : stored
      return name.replace(/\.gamma$/, '.weight').replace(/\.beta$/, '.bias')
    },

    forward(pass) {
      const norm = (name: string, x: tf.Tensor) => layerNorm(pass, name, x, config.layer_norm_eps)
      const table = (name: string) => pass.weight(`${parts.body}.embeddings.${name}_embeddings.weight`)
      const positions = tf.add(pass.positions, tf.scalar(parts.firstPosition, 'int32'))
      let x = tf.add(tf.gather(table('word'), pass.tokens), tf.gather(table('position'), positions))
      if (parts.hasSegments) {
        const types = table('token_type')
        // RoBERTa has only one.
        x = tf.add(x, pass.segments && types.shape[0] > 1 ? tf.gather(types, pass.segments) : tf.slice(types, 0, 1))
      }
      x = norm(`${parts.body}.embeddings.LayerNorm`, x)
      for (let layer = 0; layer < config.num_hidden_layers; layer++) {
        const block = `${parts.blocks}.${layer}`
        const linear = (name: string, input: tf.Tensor) => pass.linear(`${block}.${name}`, input)

        const [queries, keys, values] = parts.projections.map((name) => linear(name, x))
        const mixed = pass.attend(layer, tf.mul(queries, headSize ** -0.5), keys, values)
        x = norm(`${block}.${parts.attentionNorm}`, tf.add(x, linear(parts.attended, mixed)))
        x = norm(`${block}.${parts.mlpNorm}`, tf.add(x, linear(parts.down, activate(linear(parts.up, x)))))
      }
      return x
    },

    classify: (linear, first) => linear(parts.head, parts.squash(linear(parts.pooler, first))),
  }
}
