/** The blocks of code in a reply, and what the words around them say of them. */
import type { Language } from './parsing/language.ts'

export interface Part {
  text: string
  /** The first word after the opening fence, in lower case. The text between blocks has none. */
  tag?: string
}

interface Fence {
  before: string
  marks: string
  after: string
}

const TAGS: [RegExp, Language][] = [
  [/^i?py(thon)?3?$/, 'python'],
  [/^(javascript|[cm]?js|jsx|node(js)?)$/, 'javascript'],
  [/^(typescript|[cm]?ts)$/, 'typescript'],
]
/** Quote marks, list markers and indentation. */
const MARGIN = /^[\s>*+\-\d.)]*$/
/** By CommonMark, a fence that is indented any further belongs to the code. */
const SLACK = 3

/** A block that names no language is taken to be in it, and JavaScript is TypeScript too. */
export function isIn(language: Language, tag?: string): boolean {
  const named = languageOfTag(tag) ?? language
  return named === language || (named === 'javascript' && language === 'typescript')
}

export function languageOfTag(tag = ''): Language | undefined {
  return TAGS.find(([pattern]) => pattern.test(tag))?.[1]
}

/** Finds fenced blocks as CommonMark does, and also where models open or close one in the middle of a line. */
export function partsIn(reply: string): Part[] {
  const lines = reply.split('\n')
  const fences = lines.map(fenceIn)
  const parts: Part[] = []
  let outside: string[] = []
  for (let index = 0; index < lines.length; index++) {
    const fence = fences[index]
    if (!fence || !opens(fence)) {
      outside.push(lines[index])
      continue
    }
    const end = endOf(fence, fences, index)
    const margin = MARGIN.test(fence.before) ? fence.before : ''
    const last = fences[end]?.before ?? ''
    const content = [...lines.slice(index + 1, end), ...(MARGIN.test(last) ? [] : [last])]
    const unquoted = margin.includes('>') ? content.map((line) => line.replace(/^[ >]*?> ?(?! ?>)/, '')) : content
    parts.push({ text: [...outside, margin ? '' : fence.before].join('\n') })
    parts.push({ text: dedent(unquoted.join('\n'), margin.includes('>') ? 0 : margin.length), tag: tagOf(fence) })
    outside = []
    // A block that was never closed ends where the next one opens.
    index = languageOfTag(fences[end] && tagOf(fences[end])) ? end - 1 : end
  }
  return [...parts, { text: outside.join('\n') }]
}

/** Takes off the indentation that all the lines share, up to `most`. */
export function dedent(text: string, most = Infinity): string {
  const lines = text.split('\n')
  const width = lines.reduce((least, line) => (line.trim() ? Math.min(least, indentOf(line).length) : least), most)
  return lines.map((line) => line.slice(Math.min(width, indentOf(line).length))).join('\n')
}

export const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? ''

function fenceIn(line: string): Fence | undefined {
  const found = /`{3,}|~{3,}/.exec(line)
  if (!found) return undefined
  return {
    before: line.slice(0, found.index),
    marks: found[0],
    after: line.slice(found.index + found[0].length).trim(),
  }
}

const tagOf = ({ after }: Fence) => /^[{.]*([\w+-]*)/.exec(after)?.[1].toLowerCase() ?? ''

function opens({ before, marks, after }: Fence): boolean {
  return MARGIN.test(before) ? !after.includes('```') : marks[0] === '`' && /^[\w+-]*$/.test(after)
}

/** The line of the closing fence. One at the end of a line of code counts only if no proper one follows. */
function endOf(opening: Fence, fences: (Fence | undefined)[], start: number): number {
  let loose: number | undefined
  for (let index = start + 1; index < fences.length; index++) {
    const fence = fences[index]
    if (!fence?.marks.startsWith(opening.marks)) continue
    const isTagged = languageOfTag(tagOf(fence)) !== undefined
    const margin = MARGIN.test(opening.before) ? opening.before.length : 0
    const isOutermost = indentOf(fence.before).length <= margin + SLACK
    if (isOutermost && (isTagged || MARGIN.test(fence.before))) return fence.after ? (loose ?? index) : index
    if (!fence.after) loose = index
  }
  return loose ?? fences.length
}

const CODE = '(?:version|code|function|implementation|solution|attempt|approach|one|way)'
const FAULTY = String.raw`(?:wrong|incorrect|buggy|broken|faulty|flawed|fail(?:s|ed)?|(?:does|did|would|wo)(?: not|n['’]t) work)\b`
const SHOWS_FAULT = new RegExp(
  [
    String.raw`\b(?:original|old|previous|earlier|buggy|broken|faulty|flawed|wrong|incorrect) ${CODE}\b`,
    String.raw`\b(?:your|the) original(?: was| is| had|\W*$)`,
    String.raw`\b(?:your ${CODE}|this|the following)\b.{0,40}\b${FAULTY}`,
    String.raw`\byou (?:had|wrote|gave)\b|\byour ${CODE} (?:was|had)\b|\bcommon (?:mistake|error|bug)`,
    String.raw`\b(?:the (?:bug|mistake|problem) (?:was|is) (?:here|in)|(?:do not|don['’]t|never) (?:do|write|use)(?: this| it)?\W*$)`,
    String.raw`\b(?:instead of|rather than|not|avoid)(?: this)?\W*$`,
    String.raw`^\W*(?:before|original|old|bad|${FAULTY})(?: the fix| \(\w+\))?\W*$`,
  ].join('|'),
  'i',
)
const OFFERS =
  /(?<!before the |without the )\b(?:fix(?:ed|es|ing)?|correct(?:ed|ion)?|updated|revised|rewritten|improved|better|should be|(?<!not |n['’]t |never )(?:use|try)|(?:replace|change)\b.*\b(?:with|to)|my (?:previous|earlier|first)|instead(?! of))\b/i
const CONDEMNS = new RegExp(String.raw`^\W*(?:this|that|the above)(?: ${CODE})? (?:is |was )?${FAULTY}`, 'i')
/** No sentence that leads into code is longer. */
const NEAR = 300

/** Whether the words around some code present it as a mistake, and not as the answer. */
export function isDisowned(before: string, code: string, after: string): boolean {
  const sentences = before
    .trimEnd()
    .slice(-NEAR)
    .split(/\n|[.!?;] /)
  const lead = sentences.at(-1) ?? ''
  const label = /^(?:#|\/\/)(.*)/.exec(code.trimStart().slice(0, NEAR))?.[1] ?? ''
  if (OFFERS.test(lead) || OFFERS.test(label)) return false
  // Words that end in a colon are about the code that follows them.
  const isCondemned = CONDEMNS.test(after.trimStart().slice(0, NEAR)) && !after.trimEnd().endsWith(':')
  return SHOWS_FAULT.test(lead) || SHOWS_FAULT.test(label) || isCondemned
}
