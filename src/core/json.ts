import { LIMITS } from './limits.ts'

/** Nothing if it is not JSON, or is nested so deep that it would overflow the stack of whatever walks it. */
export function parseJson(source: string): unknown {
  try {
    return isTooDeep(source) ? undefined : JSON.parse(source.trim())
  } catch {
    return undefined
  }
}

export function isTooDeep(source: string): boolean {
  let depth = 0
  for (let at = 0; at < source.length && depth <= LIMITS.jsonDepth; at++) {
    const character = source[at]
    if (character === '"') at = endOfString(source, at)
    else if (character === '[' || character === '{') depth++
    else if (character === ']' || character === '}') depth--
  }
  return depth > LIMITS.jsonDepth
}

function endOfString(source: string, start: number): number {
  for (let at = source.indexOf('"', start + 1); at >= 0; at = source.indexOf('"', at + 1)) {
    let backslashes = 0
    while (source[at - 1 - backslashes] === '\\') backslashes++
    if (backslashes % 2 === 0) return at
  }
  return source.length
}
