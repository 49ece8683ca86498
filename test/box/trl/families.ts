/** Tiny models of families that Reins's own engines lack, with each kind of cache. */
import { join } from 'node:path'
import { runPeer } from '../../peers/python.ts'
import { temporaryFolder, tinyModel } from '../../support/cli.ts'

// At the usual deviation, a model so small says one token again and again.
const SMALL = { vocab_size: 320, hidden_size: 64, num_hidden_layers: 2, initializer_range: 0.2 }
const ATTENDING = { ...SMALL, num_attention_heads: 4, intermediate_size: 128 }

export const FAMILIES = {
  plain: { model_type: 'olmo2', ...ATTENDING, num_key_value_heads: 2 },
  window: { model_type: 'mistral', ...ATTENDING, num_key_value_heads: 2, sliding_window: 12 },
  alibi: { model_type: 'bloom', vocab_size: 320, hidden_size: 64, n_layer: 2, n_head: 4, initializer_range: 0.2 },
  recurrent: { model_type: 'mamba', ...SMALL, state_size: 4 },
  hybrid: {
    model_type: 'qwen3_5',
    text_config: {
      ...ATTENDING,
      ...{ num_key_value_heads: 2, head_dim: 16, layer_types: ['linear_attention', 'full_attention'] },
      ...{ linear_key_head_dim: 8, linear_value_head_dim: 8, linear_num_key_heads: 2, linear_num_value_heads: 2 },
    },
    vision_config: { depth: 1, hidden_size: 16, intermediate_size: 16, num_heads: 2, out_hidden_size: 64 },
  },
}

/** The folder of each. */
export async function foreignModels(...names: string[]): Promise<Record<string, string>> {
  const root = temporaryFolder()
  const configs = Object.fromEntries(names.map((name) => [join(root, name), FAMILIES[name]]))
  await runPeer('test/peers/random_model.py', tinyModel(), JSON.stringify(configs))
  return Object.fromEntries(names.map((name) => [name, join(root, name)]))
}
