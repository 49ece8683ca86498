import { cellsOf } from '../../core/app/evaluation/heat.ts'
import type { HeatMap } from '../../core/contracts/index.ts'
import { shortNumber } from '../charts/series.ts'
import { fit, oneLine, widthOf } from './lines.ts'
import { accent, bold, dim } from './style.ts'

/** Shades, and not only colours, so that it reads under NO_COLOR. */
const SHADES = [...'·░▒▓█']
const VALUE_WIDTH = 8
const WIDEST_CELL = 11

/** Its legend and its columns' names come first. */
export function heatMapLines(map: HeatMap, width: number): string[] {
  const labels = map.rows.map(({ label }) => oneLine(label))
  const labelWidth = Math.min(Math.floor(width / 3), Math.max(0, ...labels.map(widthOf)))
  const cellWidth = Math.max(
    VALUE_WIDTH + 1,
    Math.min(WIDEST_CELL, Math.floor((width - labelWidth - 1) / map.columns.length)),
  )
  const rows = cellsOf(map).map((cells) =>
    cells.map((cell) => {
      if (!cell) return ' '.repeat(cellWidth)
      const shade = SHADES[Math.round(cell.heat * (SHADES.length - 1))].repeat(cellWidth - VALUE_WIDTH)
      return (
        accent(shade) +
        fit(cell.isBest ? bold(`*${shortNumber(cell.value)}`) : dim(` ${shortNumber(cell.value)}`), VALUE_WIDTH)
      )
    }),
  )
  const all = map.rows.flatMap(({ values }) => values.filter((value) => value !== null)).sort((a, b) => a - b)
  const header = map.columns.map((column) => fit(oneLine(column), cellWidth))
  return [
    ...(all.length > 0
      ? [
          `${dim(shortNumber(all[0]))} ${accent(SHADES.join(''))} ${dim(`${shortNumber(all[all.length - 1])}   * the best in its row`)}`,
        ]
      : []),
    dim(`${' '.repeat(labelWidth)} ${header.join('')}`),
    ...rows.map((cells, row) => `${fit(labels[row], labelWidth)} ${cells.join('')}`),
  ]
}
