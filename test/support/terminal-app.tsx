import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { render } from 'ink-testing-library'
import { expect, onTestFinished, vi } from 'vitest'
import type { Workbench } from '../../src/core/app/workbench.ts'
import type { ChatRequest, Plugin, Reply } from '../../src/core/contracts/index.ts'
import { inProcessModels } from '../../src/core/models/local-models.ts'
import { builtIns } from '../../src/plugins/built-in.ts'
import { App } from '../../src/ui/app/app.ts'
import { Keyboard } from '../../src/ui/app/keyboard.ts'
import { Root } from '../../src/ui/app/root.tsx'
import { KeyDecoder } from '../../src/ui/terminal/keys.ts'
import { follow, openFollowed, tinyProject } from './workbench.ts'

export function said(content: string, reasoning?: string): Reply {
  return { message: { role: 'assistant', content, reasoning }, finish: 'stop' }
}

/** A workbench in an empty folder whose local models all answer by `reply`. */
export async function scriptedWorkbench(
  reply: (request: ChatRequest, model: string) => Reply | Promise<Reply>,
  plugins: Record<string, () => Plugin> = {},
): Promise<Workbench> {
  const all = { ...builtIns.plugins }
  for (const [name, make] of Object.entries(plugins)) all[name] = make()
  const config = join(tinyProject().cwd, 'plugins.config.json')
  const load = async ({ name }) => ({ name, reply: async (request) => reply(request, name) })
  return openFollowed(config, all, { localModels: (_, onActivity) => ({ ...inProcessModels(onActivity), load }) })
}

/** The whole interface at 80x24, in this process. */
export function openApp(workbench: Workbench, edit = (text: string) => text, settings = {}) {
  const [copied, notified]: string[][] = [[], []]
  const app = new App(
    workbench,
    { changed() {}, quit() {}, edit, copy: (text) => copied.push(text), notify: (text) => notified.push(text) },
    settings,
  )
  follow(workbench, (activity) => app.report(activity))
  const keyboard = new Keyboard(app)
  const view = () => <Root app={app} width={80} height={24} />
  const ink = render(view())
  onTestFinished(() => {
    ink.unmount()
    keyboard.close()
    app.close()
  })

  /** Presses keys one by one with a pause after each, and returns the screen with its styles. Esc is no Alt here. */
  function styled(keys = ''): string {
    // biome-ignore lint/suspicious/noControlCharactersInRegex: it is about them
    for (const part of keys.split(/(?<=\x1b)(?![[O\r])/)) {
      const decoder = new KeyDecoder()
      for (const key of [...decoder.push(Buffer.from(part)), ...decoder.flush()]) {
        keyboard.take([key])
        keyboard.pause()
      }
    }
    ink.rerender(view())
    return ink.lastFrame() ?? ''
  }

  const screen = (keys = '') => stripVTControlCharacters(styled(keys))

  async function see(wanted: string | RegExp, keys = ''): Promise<string> {
    screen(keys)
    await vi.waitFor(() => expect(screen()).toMatch(wanted), { timeout: 40_000, interval: 10 })
    return screen()
  }

  /** Goes down the open form to each of these fields, under "more" if need be, and types its value. */
  function fill(values: Record<string, string>): string {
    for (const [label, value] of Object.entries(values)) {
      for (let left = 200; !new RegExp(`│ › ${label} `).test(screen()); left--) {
        if (left === 0) throw new Error(`There is no field ${label}:\n${screen()}`)
        screen(/│ › more /.test(screen()) ? '\r' : '\x1b[B')
      }
      if (/Enter choose/.test(screen(value))) screen('\r')
      else if (/Esc close list/.test(screen())) screen('\x1b')
    }
    return screen()
  }

  return { app, keyboard, screen, styled, see, fill, copied, notified }
}
