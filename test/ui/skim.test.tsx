import { stripVTControlCharacters } from 'node:util'
import { render } from 'ink-testing-library'
import { expect, onTestFinished, test, vi } from 'vitest'
import { press } from '../../src/ui/app/dispatch.ts'
import { Root } from '../../src/ui/app/root.tsx'
import { REST_MILLISECONDS, Skim, Skimming } from '../../src/ui/kit/skim.tsx'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'

test('a single move is drawn whole, and a held key draws only the list until it rests or another is pressed', async () => {
  const { app } = openApp(await scriptedWorkbench(() => said('')))
  const skim = new Skim(() => ink.rerender(view()))
  const view = () => (
    <Skimming value={skim.isOn}>
      <Root app={app} width={80} height={24} />
    </Skimming>
  )
  const ink = render(view())
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => {
    vi.useRealTimers()
    ink.unmount()
  })
  /** The plugin in the detail pane, and the cursor's place in the list. */
  function after(...names: string[]) {
    for (const name of names) skim.follow(app, () => press(app, { name }))
    return /─ reins\/(\S+) .* (\d+) of /s.exec(stripVTControlCharacters(ink.lastFrame() ?? ''))?.slice(1)
  }

  expect(after('5', 'j')).toEqual(['coding', '2'])
  expect(after('j', 'j')).toEqual(['coding', '4'])
  vi.advanceTimersByTime(REST_MILLISECONDS)
  expect(after()).toEqual(['conference', '4'])
  expect(after('j', 'j')).toEqual(['schedule', '6'])
  expect(after('tab')).toEqual(['control', '6'])
})
