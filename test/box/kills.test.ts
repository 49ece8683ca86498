import { test } from 'vitest'
import { killFourWriters, killTheTuiWhileRating, killWhileCheckpointing } from '../durability/kills.ts'
import { pairs, promptsIn } from '../trainers/support.ts'

const SEEDS = [1, 2, 3, 4]

test.each(SEEDS)('the TUI, killed 25 times while rating, loses nothing that it showed (seed %i)', async (seed) =>
  console.log(await killTheTuiWhileRating(25, seed)),
)

test('100 writers, killed four at a time, lose no acknowledged vote', async () =>
  console.log(await killFourWriters(25)))

test.each(SEEDS)('a run, killed 25 times while checkpointing, ends as if left alone (seed %i)', async (seed) =>
  console.log(await killWhileCheckpointing(25, { trainer: 'churn' }, seed)),
)

test('so does DPO, killed 10 times', async () => {
  const keep = Array.from({ length: 150 }, (_, index) => index + 1)
  const request = { trainer: 'dpo', data: 'rows', rows: pairs(promptsIn('train', 19)), steps: keep.length, keep }
  console.log(await killWhileCheckpointing(10, request))
})
