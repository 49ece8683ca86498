import { type Figure, keyToFrame, percentile } from './figure.ts'
import { TOUR } from './keys.ts'
import { type Project, READY } from './project.ts'
import type { Frame } from './timed-terminal.ts'
import { SIZES } from './workspace.ts'

const STARTS = 5
/** It counts only if it shows the newest session's last reply. */
const FIRST_FRAME = new RegExp(`Reply ${SIZES.longSession}:[\\s\\S]*q quit`)

export async function measureStart(project: Project): Promise<Figure[]> {
  const figures: Figure[] = []
  function add(name: string, seconds: number[], most?: number): void {
    const detail = seconds.length > 1 ? `median of ${seconds.length}, slowest ${Math.max(...seconds).toFixed(2)}` : ''
    figures.push({ name, value: percentile(seconds, 0.5), unit: 's', most, detail })
  }

  for (const config of ['config.json', 'config.ts']) {
    const [drawn, answered]: number[][] = [[], []]
    for (let start = 0; start < STARTS; start++) {
      const terminal = await project.open({ config })
      drawn.push(await terminal.secondsUntil(FIRST_FRAME))
      answered.push(await terminal.secondsUntil(/› model/, 'n'))
    }
    add(`first frame, with ${config}`, drawn, 0.7)
    add(`first key answered, with ${config}`, answered, 0.7)
  }

  const data: [string, string, RegExp][] = [
    ['Sessions, all of them and their ratings', '', READY.sessions],
    ['Review', '2', READY.review],
    ['Runs, the live run', '3', READY.liveRun],
    ['Runs, the big run', '3j', READY.bigRun],
    ['Models', '4', /endless/],
    ['Plugins', '5', /─ Plugins ─/],
  ]
  for (const [name, keys, wanted] of data) {
    const terminal = await project.open()
    await terminal.secondsUntil(FIRST_FRAME)
    add(`${name}: data on screen`, [await terminal.secondsUntil(wanted, keys)])
  }

  const terminal = await project.open()
  await terminal.secondsUntil(FIRST_FRAME)
  const frames: Frame[] = []
  while (!READY.sessions.test(terminal.screen)) frames.push(...(await terminal.time(TOUR)))
  return [...figures, keyToFrame('While the workspace is read', frames)]
}
