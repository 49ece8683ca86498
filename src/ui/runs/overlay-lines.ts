/** Several runs in one chart. A letter on each curve leads to its entry in the legend, so colour is only a help. */

import { byTrainer } from '../../core/app/runs/group.ts'
import type { Curve } from '../../core/app/runs/logs/curve.ts'
import { type RunView, stateOf } from '../../core/app/runs/logs/watch.ts'
import type { Series } from '../charts/line-chart.ts'
import { pointAt } from '../charts/points.ts'
import { meanCurve, shortNumber } from '../charts/series.ts'
import { clip, fit, oneLine, widthOf } from '../text/lines.ts'
import { bold, dim, inverse, PALETTE } from '../text/style.ts'
import type { ChartView } from './chart.ts'
import { chartLines } from './chart-lines.ts'

const MARKERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'

export function overlayLines(
  { runs, mode }: { runs: RunView[]; mode: string },
  selected: RunView,
  metric: string,
  view: ChartView,
  width: number,
  height: number,
): string[] {
  const last = (mode === 'means' ? meanEntries : runEntries)(runs, selected, metric)
  const own = last.find((each) => each.selected && each.curve.steps.length > 0)?.curve
  const cursor = view.pointOn(own)?.step
  const entries = cursor === undefined ? last : last.map((each) => ({ ...each, value: valueAt(each.curve, cursor) }))
  const mostRows = Math.max(1, Math.floor(height / 3))
  const seeds = mode === 'runs' && seedsByTrainer(runs, entries)
  const legend = (seeds && legendRows(seeds, width, mostRows)) || legendColumns(entries, width, mostRows)
  const selectedLast = entries.toSorted((a, b) => Number(a.selected) - Number(b.selected))
  return [...chartLines(selectedLast, own, view, width, height - legend.length), ...legend]
}

/** Where there are several trainers, the runs of each share a colour. */
function runEntries(runs: RunView[], selected: RunView, metric: string): LegendEntry[] {
  const trainers = [...byTrainer(runs).keys()]
  return runs.map((run, index) => ({
    ...entry(run.curves.get(metric), index, trainers.length > 1 ? trainers.indexOf(run.spec.trainer) : index),
    ...(run.step === 0 && stateOf(run) !== 'running' && { value: stateOf(run) }),
    label: run.name,
    selected: run === selected,
  }))
}

function meanEntries(runs: RunView[], selected: RunView, metric: string): LegendEntry[] {
  return Array.from(byTrainer(runs), ([trainer, own], index) => {
    const curves = own.flatMap(({ curves }) => curves.get(metric) ?? [])
    const label = `${trainer} (${curves.length})`
    return { ...entry(meanCurve(curves), index, index), label, selected: own.includes(selected) }
  })
}

/** Within one group, a trainer and a seed say all that a name does, in less room. */
function seedsByTrainer(runs: RunView[], entries: LegendEntry[]): Map<string, LegendEntry[]> | undefined {
  const group = runs[0].spec.group?.name
  if (group === undefined || runs.some(({ spec }) => spec.group?.name !== group)) return undefined
  const bySeed = (run: RunView) => ({ ...entries[runs.indexOf(run)], label: `s${run.spec.seed}` })
  return new Map(Array.from(byTrainer(runs), ([trainer, own]) => [trainer, own.map(bySeed)]))
}

function valueAt(curve: Curve, step: number): string {
  return step <= (curve.steps.at(-1) ?? -1) ? shortNumber(pointAt(curve, step).value) : '–'
}

function entry(curve: Curve | undefined, index: number, colour: number) {
  const last = curve?.values.at(-1)
  return {
    curve: curve ?? { steps: [], values: [] },
    value: last === undefined ? '–' : shortNumber(last),
    marker: MARKERS[index % MARKERS.length],
    paint: PALETTE[colour % PALETTE.length],
  }
}

interface LegendEntry extends Series {
  marker: string
  label: string
  /** Its last value, or why it has none. */
  value: string
  selected: boolean
}

const GAP = 2
/** Beside a label: the marker, and a space on either side. */
const AROUND_LABEL = 3
/** A label or a title is cut to this before the legend gives way. */
const SHORTEST = { label: 14, title: 9 }

/** A titled row for each set of entries, or nothing if that does not fit. */
function legendRows(sets: Map<string, LegendEntry[]>, width: number, mostRows: number): string[] | undefined {
  const { label, value } = widthsOf([...sets.values()].flat())
  const columns = Math.max(...Array.from(sets.values(), ({ length }) => length))
  const longest = Math.max(...Array.from(sets.keys(), widthOf))
  const room = width - columns * (GAP + label + value + AROUND_LABEL)
  if (sets.size > mostRows || room < Math.min(longest, SHORTEST.title)) return undefined
  return Array.from(sets, ([title, entries]) => {
    const cells = entries.map((entry) => cell(entry, label, value))
    return [entries[0].paint(fit(oneLine(title), Math.min(longest, room))), ...cells].join(' '.repeat(GAP))
  })
}

/** Down the columns. Where they cannot all fit, it shows the page that has the selected one. */
function legendColumns(entries: LegendEntry[], width: number, mostRows: number): string[] {
  const { label, value } = widthsOf(entries)
  const around = value + AROUND_LABEL + GAP
  const columnsFor = (labelWidth: number) => Math.max(1, Math.floor((width + GAP) / (labelWidth + around)))
  const needed = Math.ceil(entries.length / mostRows)
  const columns = Math.max(columnsFor(label), Math.min(needed, columnsFor(SHORTEST.label)))
  const labelWidth = Math.max(1, Math.min(label, Math.floor((width + GAP) / columns) - around))

  const pageSize = columns >= needed ? entries.length : columns * Math.max(1, mostRows - 1)
  const first = Math.floor(entries.findIndex(({ selected }) => selected) / pageSize) * pageSize
  const cells = entries.slice(first, first + pageSize).map((entry) => cell(entry, labelWidth, value))
  const rows = Math.ceil(pageSize / columns)
  const lines = Array.from({ length: rows }, (_, row) =>
    cells.filter((_, index) => index % rows === row).join(' '.repeat(GAP)),
  )
  const hidden = entries.length - cells.length
  return hidden > 0 ? [...lines, dim(`and ${hidden} more: move through the list to see them`)] : lines
}

function widthsOf(entries: LegendEntry[]): { label: number; value: number } {
  const widest = (key: 'label' | 'value') => Math.max(...entries.map((entry) => widthOf(entry[key])))
  return { label: widest('label'), value: widest('value') }
}

function cell({ marker, paint, label, value, selected }: LegendEntry, labelWidth: number, valueWidth: number): string {
  const name = fit(clip(oneLine(label), labelWidth, 'start'), labelWidth)
  return `${bold(paint(marker))} ${selected ? inverse(name) : paint(name)} ${value.padStart(valueWidth)}`
}
