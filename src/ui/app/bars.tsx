import { costOf } from '../../core/store/spend.ts'
import type { Editor } from '../kit/editor.ts'
import { editorLines } from '../kit/editor-lines.ts'
import { Lines } from '../kit/pane.tsx'
import { type Command, labelOf } from '../shell/command.ts'
import { type Shell, TABS } from '../shell/shell.ts'
import { activityLine } from '../text/activity.ts'
import { amountOf } from '../text/cost.ts'
import { counted } from '../text/format.ts'
import { withOwnKeys } from '../text/key-names.ts'
import { clip, fit, spread, widthOf, wrap } from '../text/lines.ts'
import { accent, bad, bold, dim, inverse, keyName, plain, type Style, warning } from '../text/style.ts'
import type { App } from './app.ts'
import { activeCommands } from './dispatch.ts'
import { COMMANDS } from './table.ts'

type BarProps = { app: App; width: number }

/** The palette, help and quit, which end the table, stay on the last row however narrow it is. */
const PINNED_HINTS = 3
const MOST_STATUS_LINES = 4
const ROOMY_TABS = 60

export function TabBar({ app, width }: BarProps) {
  const tabs = TABS.map((name, index) => {
    const [key, { title }] = [labelOf({ keys: [String(index + 1)] }), COMMANDS[name]]
    const after = width < ROOMY_TABS ? '' : ' '
    return name === app.tabName ? bold(inverse(accent(` ${key} ${title} `))) : ` ${dim(key)} ${title}${after}`
  }).join('')
  const { running, queued } = app.runs
  const jobs = app.jobs.running.length
  const going = [running && `${running} training`, queued && `${queued} queued`, jobs && counted(jobs, 'job')]
    .filter(Boolean)
    .join(', ')
  const { failed } = app.plugins
  // Sessions and runs have meters of their own. Review samples ahead, so it can spend while out of view.
  const cost = costOf(app.review.consent.meter.spent)
  const idle = cost ? `Review: ${amountOf(cost)}` : 'Reins'
  const news = going ? accent(`● ${going}`) : failed ? bad(`${counted(failed, 'plugin')} failed`) : dim(idle)
  const room = width - widthOf(tabs) - 2
  const line = room < 'Reins'.length ? fit(tabs, width) : spread(tabs, clip(news, room), width - 1)
  return <Lines lines={[line]} width={width} />
}

export function HintRow({ app, width }: BarProps) {
  const hints = activeCommands(app).flatMap((command) => hintOf(app, command) ?? [])
  const pinned = app.mode || app.stray ? '' : hints.splice(-PINNED_HINTS).join('  ')
  while (hints.length > 1 && widthOf(` ${hints.join('  ')}  ${pinned}`) > width) hints.pop()
  return <Lines lines={[spread(` ${hints.join('  ')}`, pinned, width)]} width={width} />
}

function hintOf(app: App, command: Command<App>): string | undefined {
  const { hint, blocked } = command
  const words = typeof hint === 'function' ? hint(app) : hint
  return words && !blocked?.(app) ? `${keyName(labelOf(command, 1))} ${words}` : undefined
}

/** What goes above the hints: a question, news or slow work. It is one line unless a message needs more. */
export function statusLines(shell: Shell, width: number): string[] {
  const { mode, notice, stray, fault } = shell
  const box = (label: string, style: Style, editor: Editor) =>
    style(label) + editorLines(editor, width - label.length, 1, true)[0]
  if (stray) return [box('Typed outside a text box: ', warning, stray)]
  if (mode?.kind === 'question') return wrap(mode.text, width, (line) => bold(warning(line)))
  if (mode?.kind === 'choice') return [bold(warning('Press the number of the next action.'))]
  if (mode?.kind === 'score') return [bold(warning('Score this reply from 1 (worst) to 5 (best).'))]
  if (mode?.kind === 'filter' && mode.examples && !mode.editor.text)
    return [clip(`${accent('/')}${inverse(' ')} ${dim(mode.examples)}`, width)]
  if (mode?.kind === 'filter') return [box('/', accent, mode.editor)]
  if (mode?.kind === 'note')
    return [box(`Note on ${mode.onLastVote ? 'your last vote' : 'this pair'}: `, accent, mode.editor)]
  const news = notice
    ? wrap(withOwnKeys(notice.text), width, notice.isError ? bad : plain)
    : fault
      ? wrap(fault, width, bad)
      : []
  const lines = [...news.slice(0, MOST_STATUS_LINES), ...waitLines(shell, width)]
  return lines.length > 0 ? lines : ['']
}

function waitLines({ activity, stage, jobs, backlog, place }: Shell, width: number): string[] {
  const [job] = place === 'jobs' ? [] : jobs.running
  const ofJob = job && {
    ...job.progress,
    text: [job.title, job.progress?.text.split('\n').at(-1) ?? []].flat().join(': '),
    since: job.startedAt,
  }
  const reading = !backlog.hasStores && {
    text: 'Reading older sessions and feedback',
    done: backlog.share * 100,
    total: 100,
  }
  const wait = activity ?? stage ?? ofJob ?? reading
  return wait ? [activityLine(wait, width)] : []
}
