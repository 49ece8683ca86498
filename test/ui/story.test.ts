import { test } from 'vitest'
import { tinyModel } from '../support/cli.ts'
import { playWholeLoop } from '../support/terminal-story.ts'

const model = tinyModel()

test('the whole loop works at 80x24, and the run survives a hang-up', () =>
  playWholeLoop({ model, columns: 80, rows: 24, leaveBy: 'hanging up' }))

test('the whole loop works at 160x50, and the run survives quitting', () =>
  playWholeLoop({ model, columns: 160, rows: 50, leaveBy: 'quitting' }))
