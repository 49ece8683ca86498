import { expect, test } from 'vitest'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { chatOf } from '../support/terminal-workspace.ts'

test('sessions stay newest first as others are stored, and a live one takes the place of its stored self', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  const on = (id: string, day: number) => ({ ...chatOf(id, []), id, createdAt: `2025-01-0${day}T00:00:00.000Z` })
  const store = (id: string, day: number) => workbench.workspace.sessions.create(on(id, day))
  store('b', 4)
  store('a', 2)
  const { list } = openApp(workbench).app.sessions
  store('c', 3)
  store('d', 4)
  store('e', 1)
  const live = on('b', 4)
  list.refresh([live, on('unsaved', 5)])
  expect(list.items.map(({ id }) => id)).toEqual(['unsaved', 'd', 'b', 'c', 'a', 'e'])
  expect(list.items[2]).toBe(live)
})
