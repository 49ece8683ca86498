/** A base model answers a prompt by carrying on from it, so its reply is the body of a function that the prompt opens. */
import { definitionOf } from './extract.ts'
import { indentOf, partsIn } from './fences.ts'
import type { Language } from './parsing/language.ts'
import type { Asked } from './solution.ts'

const PLACEHOLDER = /^\s+(pass|\.\.\.|raise NotImplementedError.*)$/

/** The function as far as the prompt gives it: its opening lines, or a signature in backticks. */
export function openingIn({ prompt, language, entryPoint }: Asked): string | undefined {
  const definition = definitionOf(entryPoint)
  for (const { text, tag } of partsIn(prompt).reverse()) {
    const lines = text.trimEnd().split('\n')
    const start = lines.findLastIndex((line) => line.search(definition) === 0)
    if (start < 0) continue
    const end = lines.findIndex((line, index) => index > start && tag === undefined && /^[^\s)]/.test(line))
    const own = lines
      .slice(start, end < 0 ? undefined : end)
      .join('\n')
      .trimEnd()
      .split('\n')
    return (PLACEHOLDER.test(own.at(-1) ?? '') ? own.slice(0, -1) : own).join('\n')
  }
  const quoted = prompt.split('`').map((span) => span.replace(/^(def|function) /, ''))
  const call = quoted.findLast((span) => span.startsWith(entryPoint) && /^\s*\(/.test(span.slice(entryPoint.length)))
  const signature = call?.replace(/[:{]$/, '')
  return signature && (language === 'python' ? `def ${signature}:` : `function ${signature} {`)
}

/** The ways in which `body` may go on from `opening`, the likeliest first. */
export function completions(opening: string, body: string, language: Language): string[] {
  if (language !== 'python') return [`${opening}\n${body}`, `${opening}\n${body}\n}`, closedAtProse(opening, body)]
  const lines = body.split('\n')
  const first = lines.findIndex((line) => /^\s*[^\s#]/.test(line))
  if (first < 0) return []
  const given = opening.split('\n').find((line, index, all) => /:\s*$/.test(all[index - 1] ?? '') && line.trim())
  const margin = indentOf(given ?? '') || '    '
  // The opening moves to fit the body, whose strings may span lines.
  const fitted = (way: string[]) => [
    ...opening
      .split('\n')
      .map((line) => (line.startsWith(margin) ? indentOf(way[first]) + line.slice(margin.length) : line)),
    ...way,
  ]
  // An endpoint trims its reply, which takes the indentation off the first line alone.
  const indents = lines.slice(first + 1).flatMap((line) => (line.trim() && indentOf(line)) || [])
  const [least = margin] = indents.sort((one, other) => one.length - other.length)
  const restored = [least, least.slice(0, least.length / 2), margin].map((lost) =>
    lines.with(first, lost + lines[first]),
  )
  const ways = indentOf(lines[first])
    ? [[opening, ...lines], fitted(lines)]
    : [lines.map((line) => margin + line), ...restored].map(fitted)
  return ways.map((way) => way.join('\n'))
}

function closedAtProse(opening: string, body: string): string {
  const lines = body.split('\n')
  const prose = lines.findIndex((line, index) => index > 0 && /^[A-Z]/.test(line))
  return [opening, ...lines.slice(0, prose < 0 ? undefined : prose), '}'].join('\n')
}
