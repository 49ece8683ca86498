import { test } from 'vitest'
import { killTheTuiWhileRating, killWhileCheckpointing } from '../durability/kills.ts'

test('the TUI, killed while rating, loses nothing that it showed', () => killTheTuiWhileRating(3))

test('a run, killed while checkpointing, ends as one that was left alone', () =>
  killWhileCheckpointing(3, { trainer: 'churn' }))
