/** A data frame as `to_json` writes it by default, or with the orient `index` or `split`. */
import { type Fields, type IsKnownColumn, isFields } from './fields.ts'

const POSITION = /^-?\d+$/
/** Of a message, or of a logged call. */
const OF_A_MESSAGE = ['content', 'value', 'parts', 'choices', 'output', 'body']

/** Its rows, or nothing if `whole` is no frame. */
export function frameRows(whole: Fields, isKnownColumn: IsKnownColumn): Fields[] | undefined {
  const { columns, data } = whole
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray))
    return data.map((cells) => Object.fromEntries(columns.map((name, at) => [name, cells[at]])))

  const lines = Object.values(whole)
  if (lines.length === 0 || !lines.every(isFields)) return undefined
  const [outer, inner] = [Object.keys(whole), [...new Set(lines.flatMap(Object.keys))]]
  // A frame has every cell. Half will do for one that was edited.
  const cells = lines.reduce((sum, line) => sum + Object.keys(line).length, 0)
  if (2 * cells <= outer.length * inner.length) return undefined
  if (!inner.every((key) => POSITION.test(key))) {
    // With labels for an index, only the names tell which way the frame lies, or that it is one record of messages.
    const [knownOuter, knownInner] = [outer, inner].map((keys) => keys.filter(isKnownColumn).length / keys.length)
    if (knownInner >= knownOuter) return lines
    if (inner.some((key) => OF_A_MESSAGE.includes(key))) return undefined
  }
  return inner.map((label) => Object.fromEntries(outer.map((name, at) => [name, lines[at][label]])))
}
