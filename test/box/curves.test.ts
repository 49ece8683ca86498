import { expect, onTestFinished, test } from 'vitest'
import { reins } from '../support/cli.ts'
import { KEYS, ReinsTerminal } from '../support/terminal.ts'
import { tinyProject } from '../support/workbench.ts'

test('from a curve to its samples, to a rating, to the run that learns from it, and back', async () => {
  const project = tinyProject()
  const command = async (line: string) => (await reins([...line.split(' '), '--json'], project)).json
  await command('train grpo --env chat --reward brevity --steps 3 --set maxTokens=8 --name first')
  const terminal = new ReinsTerminal(project)
  onTestFinished(async () => void (await terminal.kill('SIGKILL')))

  await terminal.see('1 Sessions')
  await terminal.see('step 2: ', '3..')
  await terminal.see(/Step 2[\s\S]*reward \S+ = brevity/, KEYS.enter)
  await terminal.see('✓ good', '+')
  // Two prompts, so that one of them is in the train split.
  await terminal.see(/✓[\s\S]*✓[\s\S]*8 of 8/, 'G+')
  const { samples } = await command('runs samples first --step 2')
  expect(samples.map(({ ratings }) => ratings.length)).toEqual([1, 0, 0, 0, 0, 0, 0, 1])

  expect(await command('train sft --model first@3 --steps 1 --name second')).toMatchObject({ status: 'done' })
  await terminal.see(/second +learned from it at step 1/, 'L')
  await terminal.see(/second@1: sft on feedback[\s\S]*started from first@3/, KEYS.enter)
  await terminal.see(/step 3: /, `j${KEYS.enter}`)
  expect((await command('runs compare first second')).differences).toContainEqual({
    option: 'trainer',
    values: ['grpo', 'sft'],
  })
})
