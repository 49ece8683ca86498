import type { Environment } from 'reins'
import { z } from 'zod'
import { DEFAULT_EMBEDDER } from '../../shared/embedder.ts'

export const NO_EMBEDDER = 'none'

export const options = z
  .object({
    embedder: z
      .string()
      .min(1)
      .default(DEFAULT_EMBEDDER)
      .describe(
        `The embedding model, local or an endpoint. With "${NO_EMBEDDER}", words alone are compared and nothing is downloaded`,
      )
      .meta({ names: 'model' }),
    reranker: z
      .string()
      .min(1)
      .optional()
      .describe(
        `The cross-encoder that scores the candidates, or "${NO_EMBEDDER}". If unset: ms-marco-MiniLM-L6-v2 with the default embedder, and else none`,
      )
      .meta({ names: 'model' }),
    chunkSize: z.int().min(50).default(500).describe('Chunk size: about how many characters a chunk has'),
    candidates: z.int().positive().default(24).describe('The most chunks that the selector is shown'),
    maxTakes: z.int().positive().default(10).describe('The most chunks that it may take'),
    maxTokens: z
      .int()
      .positive()
      .default(2000)
      .describe('Context budget: the most tokens that it may take, at four bytes of UTF-8 each'),
    // A threshold on similarity maximises `ladder`, so it has little to teach.
    reward: z
      .enum(['evidence', 'ladder'])
      .default('evidence')
      .describe('Reward gold evidence in few tokens, or similarity to the question'),
    tokenCost: z
      .number()
      .min(0)
      .default(0.003)
      .describe('Length penalty: the gold paragraphs that are found are divided by 1 + this × the tokens taken'),
    k: z
      .int()
      .positive()
      .default(2)
      .describe('Top-k: how many chunks the baselines bm25, dense, rerank and random take'),
    answer: z.boolean().default(false).describe('Have the answerer answer outside sessions too'),
    question: z.string().default('').describe('Use only the questions that contain this text'),
    folds: z.int().min(2).default(5).describe('How many folds cross-validation has'),
    fold: z.int().min(0).default(0).describe('The fold to keep out of training and to evaluate on, from 1. 0 is none'),
    corpus: z
      .string()
      .default('')
      .describe('In a session, the folder, dataset or file whose documents you ask about, in place of the starter set')
      .meta({ names: 'dataset', title: 'documents', placeholder: 'the starter set' }),
  })
  .refine(({ fold, folds }) => fold <= folds, { path: ['fold'], message: 'it is more than the number of folds' })

export type Options = z.infer<typeof options>

const DEFAULT_RERANKER = 'cross-encoder/ms-marco-MiniLM-L6-v2'

/** It reads English, and whoever chose another embedder may have other languages, or no way to download it. */
export function rerankerOf({ reranker, embedder }: Options): string | undefined {
  const name = reranker ?? (embedder === DEFAULT_EMBEDDER ? DEFAULT_RERANKER : NO_EMBEDDER)
  return name === NO_EMBEDDER ? undefined : name
}

/**
 * A take is rewarded at once, so a short horizon loses little and takes much noise away. There may be only a few dozen
 * questions to learn from, so the networks are small and their weights decay. The handful that are held out cannot
 * rank checkpoints.
 */
const ON_POLICY = {
  steps: 30_000,
  hidden: [16],
  gamma: 0.5,
  learningRate: 0.01,
  weightDecay: 0.3,
  entropy: 0.1,
  lanes: 16,
  epochs: 4,
  normalise: false,
  result: 'last' as const,
}

const OFF_POLICY = {
  steps: 12_000,
  hidden: [32],
  gamma: 0.5,
  learningRate: 0.005,
  weightDecay: 0.1,
  batchSize: 64,
  warmup: 2000,
  updateEvery: 4,
  normalise: false,
  result: 'last' as const,
}

export const SUITS: Environment['suits'] = {
  selector: {},
  ppo: ON_POLICY,
  'recurrent-ppo': { ...ON_POLICY, steps: 20_000, memory: 16, lambda: 0.8 },
  // Most takes lose, which can drive the actor to where tanh is flat before the critic knows which ones win.
  ddpg: { ...OFF_POLICY, noise: 1, gamma: 0, learningRate: 0.002, weightDecay: 0.3 },
  sac: { ...OFF_POLICY, alpha: 0.1 },
}
