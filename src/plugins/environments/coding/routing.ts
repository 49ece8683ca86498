/** What a typed request asks for, and in which language. */
import { codeIn, type Language } from 'reins/code'

type Route = 'write' | 'debug' | 'explain' | 'decline'

const LOOKS_LIKE_CODE = /```|^[ \t]*(def|function|class) \w.*[:{]|=>/m
const ABOUT_CODE = /\b(function|code|program|script|class|method|algorithm|regex|python|javascript|recursion|loop)s?\b/i

/** The route, where the wording leaves no doubt. A small model asked about everything tends to give one answer to it all. */
export function plainRoute(request: string): Route | undefined {
  const words = request.replace(/```[\s\S]*?(```|$)/g, ' ')
  const hasCode = LOOKS_LIKE_CODE.test(request)
  if (
    hasCode &&
    /\b(fix|debug|bugs?|broken|wrong|fails?|crash\w*|errors?|traceback|(not|n't) work\w*)\b|n't work/i.test(words)
  )
    return 'debug'
  if (!hasCode && !ABOUT_CODE.test(words)) return undefined
  if (/^\W*(please |can you |could you )?(write|implement|create|make|build|give me|i need)\b/i.test(words))
    return 'write'
  return /\b(explain|what (does|is|are)|how (does|do)|why|describe)\b/i.test(words) ? 'explain' : undefined
}

/** The route in the router's answer. If it names none, or several, anything about code is taken as a wish for some. */
export function readRoute(answer: string, request: string): Route {
  const named = new Set(answer.toLowerCase().match(/\b(write|debug|explain|decline)\b/g) as Route[] | null)
  const hasCode = LOOKS_LIKE_CODE.test(request)
  const [route] = named.size === 1 ? named : ([hasCode || ABOUT_CODE.test(request) ? 'write' : 'decline'] as const)
  return route === 'debug' && !hasCode ? 'write' : route
}

export function languageOf(request: string, usual: Language): Language {
  if (/\b(typescript|ts)\b/i.test(request) || codeIn(request).language === 'typescript') return 'typescript'
  if (/\b(javascript|node\.?js|js)\b|\bfunction \w+\(.*\{|=>/i.test(request)) return 'javascript'
  return codeIn(request).language ?? (/\bpython\b|\bdef \w+\(/i.test(request) ? 'python' : usual)
}

/** Whether it wants only an answer about code that is there. */
export function isQuestion(request: string): boolean {
  const asks = /^\W*(please |can you |could you )?(explain|describe|what|how|why|where|which)\b/i.test(request)
  return asks && !/\b(fix|change|add|make|rename|remove|write|update|use|about|try)\b/i.test(request)
}
