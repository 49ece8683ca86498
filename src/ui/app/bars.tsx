import type { Activity } from '../../core/base/activity.ts'
import { percent } from '../../core/base/figures.ts'
import { costOf } from '../../core/store/spend.ts'
import { type Command, keyLabel } from '../kit/command.ts'
import type { Editor } from '../kit/editor.ts'
import { editorLines } from '../kit/editor-lines.ts'
import { Lines, type ScreenProps } from '../kit/pane.tsx'
import { amountOf } from '../text/cost.ts'
import { counted, progressBar } from '../text/format.ts'
import { clip, fit, oneLine, spread, widthOf, wrap } from '../text/lines.ts'
import { accent, bad, bold, dim, inverse, keyName, plain, type Style, warning } from '../text/style.ts'
import { type App, TABS } from './app.ts'
import { activeCommands } from './dispatch.ts'
import { COMMANDS } from './table.ts'

type BarProps = Omit<ScreenProps, 'height'>

/** Help and quit, which end the table, stay on the last row however narrow it is. */
const PINNED_HINTS = 2
const MOST_STATUS_LINES = 4
const QUERY_EXAMPLES = 'words  "a phrase"  env:chat  model:smol  rated:no  status:open'

export function TabBar({ app, width }: BarProps) {
  const tabs = TABS.map((name, index) => {
    const { title } = COMMANDS[name]
    return name === app.tabName
      ? bold(inverse(accent(` ${index + 1} ${title} `)))
      : ` ${dim(String(index + 1))} ${title} `
  }).join('')
  const { running, queued } = app.runs
  const going = [running && `${running} training`, queued && `${queued} queued`].filter(Boolean).join(', ')
  const { failed } = app.plugins
  // Sessions and runs have meters of their own. Review samples ahead, so it can spend while out of view.
  const cost = costOf(app.review.consent.meter.spent)
  const idle = cost ? `Review: ${amountOf(cost)}` : 'Reins'
  const news = going ? accent(`● ${going}`) : failed ? bad(`${counted(failed, 'plugin')} failed`) : dim(idle)
  const line = widthOf(tabs + news) + 2 > width ? fit(tabs, width) : spread(tabs, news, width - 1)
  return <Lines lines={[line]} width={width} />
}

export function HintRow({ app, width }: BarProps) {
  const hints = activeCommands(app).flatMap((command) => hintOf(app, command) ?? [])
  const pinned = app.mode || app.stray ? '' : hints.splice(-PINNED_HINTS).join('  ')
  while (hints.length > 1 && widthOf(` ${hints.join('  ')}  ${pinned}`) > width) hints.pop()
  return <Lines lines={[spread(` ${hints.join('  ')}`, pinned, width)]} width={width} />
}

function hintOf(app: App, { keys, label = keyLabel(keys[0]), hint, blocked }: Command): string | undefined {
  const words = typeof hint === 'function' ? hint(app) : hint
  if (!words) return undefined
  return blocked?.(app) ? dim(`${label} ${words}`) : `${keyName(label)} ${words}`
}

/** What goes above the hints: a question, news or slow work. It is one line unless a message needs more. */
export function statusLines({ mode, notice, activity, backlog, tabName, stray, fault }: App, width: number): string[] {
  const box = (label: string, style: Style, editor: Editor) =>
    style(label) + editorLines(editor, width - label.length, 1, true)[0]
  if (stray) return [box('Typed outside a text box: ', warning, stray)]
  if (mode?.kind === 'question') return wrap(mode.text, width, (line) => bold(warning(line)))
  if (mode?.kind === 'choice') return [bold(warning('Press the number of the next action.'))]
  if (mode?.kind === 'score') return [bold(warning('Score this reply from 1 (worst) to 5 (best).'))]
  if (mode?.kind === 'filter' && tabName === 'sessions' && !mode.editor.text)
    return [clip(`${accent('/')}${inverse(' ')} ${dim(QUERY_EXAMPLES)}`, width)]
  if (mode?.kind === 'filter') return [box('/', accent, mode.editor)]
  if (mode?.kind === 'note')
    return [box(`Note on ${mode.onLastVote ? 'your last vote' : 'this pair'}: `, accent, mode.editor)]
  if (notice) return wrap(notice.text, width, notice.isError ? bad : plain).slice(0, MOST_STATUS_LINES)
  if (fault) return wrap(fault, width, bad).slice(0, MOST_STATUS_LINES)
  if (activity) return [activityLine(activity, width)]
  const reading = { text: 'Reading older sessions and feedback', done: backlog.share * 100, total: 100 }
  return [backlog.hasStores ? '' : activityLine(reading, width)]
}

function activityLine({ text, done = 0, total, unit }: Activity, width: number): string {
  if (!total || (!unit && total === 1)) return clip(`${oneLine(text)}…`, width)
  const megabytes = (bytes: number) => Math.round(bytes / 1e6)
  const amount = unit === 'bytes' && total > 1e6 ? `${megabytes(done)}/${megabytes(total)} MB` : percent(done / total)
  const label = clip(oneLine(text), width - 28)
  return `${label} ${progressBar(done / total, Math.min(40, width - widthOf(label) - 16))} ${amount}`
}
