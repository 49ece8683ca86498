import { randomInt } from 'node:crypto'

export type Style = (text: string) => string

/**
 * Two extra parameters in each of Reins's own styles, which `printableLine` takes out as it drops all others. No name or title
 * can know them, so none can bring a colour or a weight of its own. Node strips none of over four digits.
 */
export const SEAL = `${randomInt(1000, 10_000)};${randomInt(1000, 10_000)}`

function attribute(on: number | string, off: number): Style {
  return (text) => (text === '' ? '' : `\x1b[${SEAL};${on}m${text}\x1b[${SEAL};${off}m`)
}

/**
 * One of the 256 fixed colours. Those in use have a contrast of 3 or more on both white and black, which a theme's own
 * yellow and cyan seldom have. NO_COLOR leaves only bold, dim and inverse, so nothing may depend on colour alone.
 */
function colour(code: number): Style {
  const paint = attribute(`38;5;${code}`, 39)
  return (text) => (process.env.NO_COLOR ? text : paint(text))
}

export const plain: Style = (text) => text
export const bold = attribute(1, 22)
export const dim = attribute(2, 22)
export const italic = attribute(3, 23)
export const underline = attribute(4, 24)
export const inverse = attribute(7, 27)

export const bad = colour(167)
export const good = colour(29)
export const warning = colour(136)
export const speaker = colour(133)
export const accent = colour(32)

/** The title of the pane that has the keys. Bold alone is too faint a sign where there is no colour. */
export const focus: Style = (text) => bold(process.env.NO_COLOR ? inverse(text) : accent(text))

/** For telling curves apart. Red is last, since elsewhere it means a failure. */
export const PALETTE = [accent, warning, speaker, good, colour(166), bad]

export function keyName(key: string): string {
  return bold(accent(key))
}
