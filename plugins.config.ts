import { defineConfig } from 'reins'

export default defineConfig({
  // Built-ins, your own files ('./plugins/mine.ts') and npm packages all load the same way.
  plugins: [
    'reins/chat',
    'reins/coding',
    'reins/chunks',
    'reins/conference',
    'reins/schedule',
    'reins/control',
    'reins/agent',
    'reins/rules',
    'reins/classifier',
    'reins/human',
    'reins/judge',
    'reins/tests',
    'reins/complexity',
    'reins/answers',
    'reins/dpo',
    'reins/kto',
    'reins/sft',
    'reins/reward-model',
    'reins/predictor',
    'reins/grpo',
    'reins/ppo',
    'reins/prompt',
    'reins/ddpg',
    'reins/sac',
    'reins/q-learning',
    'reins/trl',
  ],

  models: {
    // Any OpenAI-compatible endpoint. Keys come from the environment (here OPENROUTER_API_KEY), never from this file.
    // big: { provider: 'openrouter', model: 'meta-llama/llama-3.3-70b-instruct' },
    // served: { baseURL: 'http://localhost:8000/v1', model: 'my-model' },
  },
})
