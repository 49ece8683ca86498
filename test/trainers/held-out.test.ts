import { expect, test } from 'vitest'
import { openHeldOut } from '../../src/core/train/held-out.ts'

/** The step that a run keeps, if at each of its validations so many of 16 episodes earn 1. */
async function keptStep(wins: Record<number, number>) {
  let left = 0
  const job = {
    seed: 0,
    options: { validations: 4, prompts: 4, samples: 4 },
    tasks: async (_, count) => Array.from({ length: count }, (_, id) => ({ id })),
    play: async (_, __, { samples }) =>
      Array.from({ length: samples }, () => ({ reward: Number(left-- > 0), episode: { ending: { status: 'done' } } })),
  }
  const validate = await openHeldOut(job, {})
  const scored = []
  for (const [step, count] of Object.entries(wins)) {
    left = count
    scored.push(await validate({ step: Number(step), total: 40, metrics: {} }))
  }
  return scored.sort((a, b) => b.selectionScore - a.selectionScore)[0].step
}

test('a run keeps its last step, unless an earlier one was better by more than the noise', async () => {
  expect(await keptStep({ 1: 10, 20: 13, 30: 12, 40: 11 })).toBe(40)
  expect(await keptStep({ 1: 10, 20: 13, 30: 12, 40: 4 })).toBe(20)
})
