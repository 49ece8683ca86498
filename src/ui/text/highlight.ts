import { createEmphasize } from 'emphasize'
import javascript from 'highlight.js/lib/languages/javascript'
import python from 'highlight.js/lib/languages/python'
import typescript from 'highlight.js/lib/languages/typescript'
import { breakLine } from './lines.ts'
import { printable } from './printable.ts'
import { accent, dim, good, plain, type Style, speaker, warning } from './style.ts'

const STYLES: Record<string, Style> = {
  comment: dim,
  keyword: speaker,
  string: good,
  regexp: good,
  number: warning,
  literal: warning,
  title: accent,
  built_in: accent,
  subst: plain,
}
/** Highlighting slows down badly on long unbroken text, and a frame must not wait for it. */
const LONGEST = 50_000
const LONG_LINE = /^.{1000}/m
const MASKS_KEPT = 200

/**
 * Styles go on after the lines are broken, so that none runs past a line's end. So emphasize paints a mask: the
 * code with each character replaced by a control character that stands for its style. Printable text has none.
 */
const MARKS = Object.keys(STYLES).map((kind, index) => ({ kind, mark: String.fromCharCode(0x80 + index) }))
const STYLE_OF = new Map(MARKS.map(({ kind, mark }) => [mark, STYLES[kind]]))
const SHEET = Object.fromEntries(
  MARKS.map(({ kind, mark }) => [kind, (text: string) => text.replace(/\P{Cc}+/gu, (run) => mark.repeat(run.length))]),
)

let emphasize: ReturnType<typeof createEmphasize> | undefined
const masks = new Map<string, string>()

/** Any code, made safe, coloured if it is Python, JavaScript or TypeScript, and broken into lines no wider than `width`. */
export function highlight(code: string, language: string, width = Number.POSITIVE_INFINITY): string[] {
  const text = printable(code)
  const maskLines = maskOf(text, language).split('\n')
  return text.split('\n').flatMap((line, row) => {
    let end = 0
    return breakLine(line, width).map((part) => {
      const start = end
      end += part.length
      const shown = part.trimEnd()
      return paint(shown, maskLines[row].slice(start, start + shown.length))
    })
  })
}

/** Every frame draws the same code again, so masks are kept. */
function maskOf(text: string, language: string): string {
  emphasize ??= createEmphasize({ python, javascript, typescript })
  if (!emphasize.registered(language) || text.length > LONGEST || LONG_LINE.test(text)) return text
  if (masks.size > MASKS_KEPT) masks.clear()
  const key = `${language}\n${text}`
  const mask = masks.get(key) ?? emphasize.highlight(language, text, SHEET).value
  masks.set(key, mask)
  return mask
}

function paint(text: string, mask: string): string {
  return mask.replace(/(\p{Cc})\1*/gu, (run, mark, at) =>
    (STYLE_OF.get(mark) ?? plain)(text.slice(at, at + run.length)),
  )
}
