import { Box } from 'ink'
import { energyOf } from '../../core/app/runs/energy/report.ts'
import { type RunView, stateOf } from '../../core/app/runs/logs/watch.ts'
import { percent } from '../../core/base/figures.ts'
import type { Gpu } from '../../core/compute/setup/gpus.ts'
import { dataText } from '../../core/data/names.ts'
import type { Report } from '../../core/store/runs/report.ts'
import { money } from '../../core/store/spend.ts'
import { ListPane, listWidth, type Row } from '../kit/list-pane.tsx'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { Detail } from '../kit/skim.tsx'
import { activityLine } from '../text/activity.ts'
import { costText } from '../text/cost.ts'
import { changeLines } from '../text/diff.ts'
import { duration, progressBar, shortName } from '../text/format.ts'
import { heatMapLines } from '../text/heat-map.ts'
import { advice, clip, oneLine, widthOf, wrap } from '../text/lines.ts'
import { reportLines } from '../text/report.ts'
import { diagnosisLines, energyText, reportOf, waitOf } from '../text/runs.ts'
import { accent, bad, bold, dim, good, type Style, warning } from '../text/style.ts'
import { chartLines, metricGrid } from './chart-lines.ts'
import { overlayLines } from './overlay-lines.ts'
import type { RunsTab } from './state.ts'

type Props = Area & { tab: RunsTab }

const EMPTY = '\nPress `t` to train a model on your feedback.\n\nA run goes on by itself: you can quit and come back.'
const FINISHED = {
  model: 'Finished. `n` chats with it; `B` votes on it blind.',
  policy: 'Finished. `v` evaluates it.',
  reward: 'Finished. Press `t`, and give its name as a reward.',
}
const SHORTEST_CHART = 5
/** With a cursor, smoothing or a log scale the chart is what matters, and the list of metrics gives way. */
const CLOSER_LOOK = 12
const GRID_ROWS_OVER_OVERLAY = 4
/** A list row's borders and longest status. */
const AROUND_NAME = 12
const STATUS_STYLES: Record<RunView['status'], Style> = {
  running: accent,
  done: good,
  stopped: warning,
  failed: bad,
  lost: bad,
}

export function RunsScreen({ tab, width, height }: Props) {
  const { list, overlay, gpuWatch } = tab
  // The runs of a group have long names that differ only at the end.
  const longest = Math.max(0, ...list.items.map(({ name, spec }) => (spec.group ? widthOf(name) : 0)))
  const left = Math.max(listWidth(width), Math.min(longest + AROUND_NAME, Math.round(width * 0.3)))
  const area = { width: width - left, height }
  const gpuHeight = gpuWatch.gpus.length > 0 ? Math.min(gpuWatch.gpus.length + 2, Math.floor(height / 2)) : 0
  const empty = list.items.length > 0 ? 'No run matches. `Esc` clears the filter.' : EMPTY

  function row(run: RunView): Row {
    const state = stateOf(run) === 'running' ? percent(run.step / (run.total || 1)) : stateOf(run)
    const mark = overlay.marked.has(run.name) ? '● ' : ''
    const room = inside({ width: left, height }).width - state.length - mark.length - 1
    return [mark + clip(oneLine(run.name), room, run.spec.group ? 'start' : 'end'), state]
  }

  return (
    <Box>
      <Box flexDirection="column">
        <ListPane title="Runs" tab={tab} row={row} width={left} height={height - gpuHeight} />
        {gpuHeight > 0 && <GpuPane gpus={gpuWatch.gpus} width={left} height={gpuHeight} />}
      </Box>
      {list.selected ? (
        <Detail>
          <RunDetail tab={tab} run={list.selected} {...area} />
        </Detail>
      ) : (
        <Pane title="Run" {...area} lines={advice(empty, inside(area).width)} />
      )}
    </Box>
  )
}

function RunDetail({ tab: runs, run, ...area }: Props & { run: RunView }) {
  const { width, height } = inside(area)
  const { metric, metrics, metricScroll, overlay, chart } = runs
  const curve = metric === undefined ? undefined : run.curves.get(metric)
  const roomy = height > 24
  const report = reportOf(run)
  const gap = roomy ? [''] : []
  const lines = [
    progressLine(run, width),
    ...(run.stage && run.status === 'running' ? [activityLine({ ...run.stage, since: run.stage.at }, width)] : []),
    ...diagnosisLines(run.diagnoses, width, roomy),
    ...(report ? finishedLines(run, report, width, roomy) : newsLines(runs, run, width, roomy ? 4 : 1)),
    ...gap,
  ]

  const learned = learnedLines(run, width)
  // A heat map's legend and column names stay in view.
  const fixed = run.heatMap ? 3 : 1

  const scrolled = runs.learnedScroll && learned.length > 0 ? runs.learnedScroll : undefined
  if (scrolled)
    lines.push(...learned.slice(0, fixed), ...scrolled.window(learned.slice(fixed), height - lines.length - fixed))
  else if (metric !== undefined && overlay.mode !== 'alone') {
    if (roomy && run.curves.size > 0) {
      const grid = metricGrid(run.curves, metric, width, GRID_ROWS_OVER_OVERLAY)
      lines.push(...metricScroll.window(grid.lines, GRID_ROWS_OVER_OVERLAY, grid.selectedRow), ...gap)
    }
    const what = `${overlay.mode === 'means' ? 'means of ' : ''}${overlay.runs.length} runs`
    lines.push(heading(metric, width, `‹ ${metrics.indexOf(metric) + 1}/${metrics.length} ›  ${what}`))
    lines.push(...overlayLines(overlay, run, metric, chart, width, height - lines.length))
  } else if (metric !== undefined && curve) {
    const room = Math.max(1, height - lines.length - gap.length - 1 - (chart.isPlain ? SHORTEST_CHART : CLOSER_LOOK))
    const grid = metricGrid(run.curves, metric, width, Math.min(room, Math.ceil(height / 2)))
    lines.push(...metricScroll.window(grid.lines, room, grid.selectedRow), ...gap)
    lines.push(heading(`${metric} ${metricScroll.more}`, width))
    const spare = height - lines.length - 2 * SHORTEST_CHART
    const start =
      run.diff && spare > SHORTEST_CHART ? [...learned.slice(0, spare - 1), dim('… H shows all of it.')] : []
    const below = learned.length < spare ? learned : start
    const left = height - lines.length - below.length
    lines.push(...chartLines([{ curve, paint: accent }], curve, chart, width, left), ...below)
  } else if (stateOf(run) === 'running') lines.push('', dim('Curves appear with the first step.'))

  const energy = energyOf(run)
  const spent = [
    costText(run.spent, run.spec.maxCost ?? runs.shell.workbench.config.maxCost),
    energy && energyText(energy),
  ]
  return (
    <Pane
      title={run.name}
      corner={dim(setupText(run, width - widthOf(run.name) - 4))}
      footer={scrolled?.more || spent.filter(Boolean).join(' · ')}
      focused={runs.focus === 'detail'}
      {...area}
      lines={lines}
    />
  )
}

function learnedLines({ heatMap, diff }: RunView, width: number): string[] {
  if (diff) return [heading(diff.title ?? '', width), ...changeLines(diff, width)]
  return heatMap ? [heading(heatMap.title ?? '', width), ...heatMapLines(heatMap, width)] : []
}

function heading(text: string, width: number, aside = ''): string {
  const title = oneLine(text)
  const end = aside && ` ${aside}`
  return `${dim('──')} ${bold(title)} ${dim('─'.repeat(Math.max(0, width - widthOf(title + end) - 4)) + end)}`
}

/** The trainer, the model, the data and the engine. Where room is short, the model and the data are cut. */
function setupText({ spec, allocation }: RunView, width: number): string {
  const joined = (...parts: (string | undefined)[]) => oneLine(parts.filter(Boolean).join(' · '))
  const data = dataText(spec.data, shortName)
  const subject = spec.model ? `of ${shortName(spec.model.name)}` : spec.environment && `in ${spec.environment}`
  const what = oneLine([spec.trainer, subject, data && `on ${data}`].filter(Boolean).join(' '))
  const bits = spec.model?.precision === 'fp32' ? undefined : spec.model?.precision
  const where = joined(spec.backend ?? spec.engine, bits, allocation?.gpus && `GPU ${allocation.gpus.join(',')}`)
  return joined(clip(what, Math.max(spec.trainer.length + 1, width - widthOf(where) - 3)), where)
}

function progressLine(run: RunView, width: number): string {
  if (run.reading !== undefined) return `${bold('reading')} ${dim(`its log: ${percent(run.reading)}`)}`
  if (run.queued) return `${bold('queued')} ${dim(waitOf(run))}`
  const { status, stopping, step, total, secondsLeft } = run
  const running = status === 'running'
  const style = STATUS_STYLES[status]
  const label = running && stopping ? 'stopping (s ends it now)' : running && run.report ? 'measuring' : status
  const left = running && !run.report && secondsLeft !== undefined ? ` · ${duration(secondsLeft)} left` : ''
  const count = total > 0 ? `step ${step}/${total}${left}` : running ? 'starting' : 'no steps yet'
  return `${bold(style(label))} ${progressBar(step / total, width - label.length - count.length - 2, style)} ${count}`
}

/** Its report takes the place of its notes, where there is no room for both. */
function finishedLines(run: RunView, report: Report, width: number, roomy: boolean): string[] {
  return [...(roomy ? noteLines(run, width, 2) : []), ...reportLines(report, width, roomy)]
}

function noteLines({ notes }: RunView, width: number, most: number): string[] {
  return notes.slice(-most).flatMap((note) => wrap(note, width, dim).slice(0, 2))
}

/** The error or the latest notes, and what to press next. */
function newsLines(runs: RunsTab, run: RunView, width: number, mostNotes: number): string[] {
  const { status, error, hasCheckpoint } = run
  const product = hasCheckpoint && runs.productOf(run)
  const next = {
    running: run.report ? 'Trained. Measuring whether it worked; `s` skips that.' : '',
    done: product ? FINISHED[product] : '',
    stopped:
      run.cappedAt === undefined
        ? 'Press `R` to resume it.'
        : `Stopped by its cap of ${money(run.cappedAt)}. \`R\` raises it and resumes.`,
    failed: 'Press `R` to try again.',
    lost: 'Its process is gone. Press `R` to resume it.',
  }[status]
  // Advice, as after running out of memory, is more useful than the raw error.
  const problem = run.advice ? wrap(run.advice, width, bad) : error && wrap(error, width, bad).slice(0, 5)
  return [...(problem || noteLines(run, width, mostNotes)), ...(next ? advice(next, width) : [])]
}

const SHORTEST_BAR = 4

/** Each GPU's load, and its memory in GiB. */
function GpuPane({ gpus, ...area }: Area & { gpus: Gpu[] }) {
  const { width, height } = inside(area)
  const indexWidth = String(gpus.at(-1)?.index).length
  const memories = gpus.map(({ usedMiB, totalMiB }) =>
    usedMiB === undefined || totalMiB === undefined ? '?' : `${gibibytes(usedMiB)}/${Math.round(totalMiB / 1024)}G`,
  )
  const memoryWidth = Math.max(...memories.map(({ length }) => length))
  const barWidth = width - indexWidth - memoryWidth - 7
  const lines = gpus.map(({ index, load }, row) =>
    [
      String(index).padStart(indexWidth),
      ...(barWidth >= SHORTEST_BAR ? [progressBar((load ?? 0) / 100, barWidth)] : []),
      (load === undefined ? '?' : `${load}%`).padStart(4),
      memories[row].padStart(memoryWidth),
    ].join(' '),
  )
  const footer = gpus.length > height ? `${gpus.length - height} more` : ''
  return <Pane title="GPUs" footer={footer} {...area} lines={lines} />
}

function gibibytes(mebibytes: number): string {
  return (mebibytes / 1024).toFixed(mebibytes < 10_000 ? 1 : 0)
}
