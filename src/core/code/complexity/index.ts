import type { Language } from '../parsing/language.ts'
import { isWellFormed } from '../parsing/syntax.ts'
import { type Node, parse, walk } from '../parsing/tree.ts'
import { cognitive } from './cognitive.ts'
import { cyclomatic } from './cyclomatic.ts'
import { isDocstring, isFunction, isStub, nameOf, ownNodes, recursiveAmong } from './functions.ts'

// These are types, not interfaces, so that they count as `Json`.
export type Figures = {
  cyclomatic: number
  cognitive: number
  /** How deep branches and loops go. */
  nesting: number
  /** Lines of code: not blank lines, comments or docstrings. */
  lines: number
  /** All of the above in one number. Lower is simpler, and short code with no branches scores 2. */
  score: number
}

export type FunctionComplexity = Figures & {
  name: string
  /** Where it starts, from 1. */
  line: number
  /** It only passes, returns nothing or throws. */
  stub: boolean
}

export type Complexity = Figures & {
  /** If not, the figures are of what the parser could make out. */
  parses: boolean
  /** In source order, with methods and nested functions. */
  functions: FunctionComplexity[]
}

const FREE_LINES = 20
const STRINGS = ['string', 'template_string']

/** Cyclomatic and cognitive complexity, without running the code. With no `language`, the first that it parses in. */
export async function measureComplexity(code: string, language?: Language): Promise<Complexity> {
  const complexity = await measure(code, language ?? 'python')
  if (language || complexity.parses) return complexity
  const [plain, typed] = [await measure(code, 'javascript'), await measure(code, 'typescript')]
  return typed.parses && !plain.parses ? typed : plain
}

async function measure(code: string, language: Language): Promise<Complexity> {
  const { root, recovered } = await parse(code.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'), language)
  const nodes = walk(root)
  const definitions = nodes.filter(isFunction)
  const recursive = recursiveAmong(definitions)
  return {
    parses: !recovered && isWellFormed(root, language),
    ...scored({ cyclomatic: cyclomatic(nodes), ...cognitive(root, recursive), lines: linesOf(root) }),
    functions: definitions.map((each) => ({
      name: nameOf(each),
      line: each.row + 1,
      ...scored({ cyclomatic: cyclomatic(ownNodes(each)), ...cognitive(each, recursive), lines: linesOf(each) }),
      stub: isStub(each),
    })),
  }
}

function scored(figures: Omit<Figures, 'score'>): Figures {
  const extraLines = Math.max(0, figures.lines - FREE_LINES)
  const score = 2 * figures.cyclomatic + 3 * figures.nesting + 1.5 * figures.cognitive + 0.1 * extraLines
  return { ...figures, score: Math.round(score * 10) / 10 }
}

function linesOf(root: Node): number {
  const rows = new Set<number>()
  for (const node of walk(root, (each) => !isDocstring(each)).slice(1)) {
    const isToken = STRINGS.includes(node.type) || (node.children.length === 0 && node.text.trim() !== '')
    if (isToken) for (let row = node.row; row <= node.lastRow; row++) rows.add(row)
  }
  return rows.size
}
