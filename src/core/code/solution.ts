import { definedBy, isImport, namesIn } from './bindings.ts'
import { isStub } from './complexity/functions.ts'
import { completions, openingIn } from './continuation.ts'
import { codeIn, definitionOf } from './extract.ts'
import { dedent, indentOf, isDisowned, isIn, type Part, partsIn } from './fences.ts'
import type { Language } from './parsing/language.ts'
import { isWellFormed } from './parsing/syntax.ts'
import { type Node, parse, partsOf, walk } from './parsing/tree.ts'

export interface Asked {
  prompt: string
  language: Language
  entryPoint: string
}

interface Piece {
  code: string
  /** None if it does not parse. */
  statements: Node[]
}

/** Code that a reply sets apart from its prose. */
interface Shown extends Piece {
  /** It is there to show a fault. */
  isDisowned: boolean
}

const OPENS_DEFINITION = /^(@|(async|def|class|import|from \S+ import|function|const|let|var|export)\b|\w+ = )/
const IS_CALLABLE = /\b(def|function|class|lambda)\b|=>/
const PRINTS = /\b(print|stdout|console\.log|write(Sync|FileSync)?)\b/
const DEFINES = /^(async )?(def|class|function) /m
const CARRIES_ON = /^(\s|$|[)\]}#]|\/\/|(else|elif|except|finally)\b)/

/**
 * The code with which a reply answers `asked`, whether it is in several blocks, among prose or a bare function body.
 * The tests never choose among a reply's blocks, since that would reward offering several answers.
 */
export async function solutionIn(reply: string, asked: Omit<Asked, 'entryPoint'> & Partial<Asked>): Promise<string> {
  const { entryPoint } = asked
  return entryPoint ? functionIn(reply, { ...asked, entryPoint }) : programIn(reply, asked.language)
}

/** Where no function is asked for: the last block that prints. The others are examples of input and output. */
async function programIn(reply: string, language: Language): Promise<string> {
  const parts = partsIn(reply)
  const programs: Shown[] = []
  for (const [at, { text, tag }] of parts.entries()) {
    if (tag === undefined || !isIn(language, tag) || !PRINTS.test(text)) continue
    const piece = await pieceOf(dedent(text), language)
    if (piece.statements.length > 0)
      programs.push({ ...piece, isDisowned: isDisowned(parts[at - 1].text, text, parts[at + 1]?.text ?? '') })
  }
  return (programs.findLast((each) => !each.isDisowned) ?? programs.at(-1) ?? codeIn(reply)).code
}

async function functionIn(reply: string, asked: Asked): Promise<string> {
  const { language, entryPoint } = asked
  const read = (text: string) => pieceOf(text, language)
  const definition = ({ statements }: Piece) => statements.findLast((node) => definedBy(node).includes(entryPoint))
  const whole = await read(dedent(reply))
  if (definition(whole)) return whole.code

  const all = partsIn(reply)
  const isInLanguage = ({ text, tag }: Part) => text.trim() && isIn(language, tag)
  const parts = all.filter(isInLanguage)
  const prompted = await looseIn(partsIn(asked.prompt), asked)
  const given = shapeOf(prompted && definition(prompted))
  async function shownAmong(among: Part[]): Promise<Shown[]> {
    const shown: Shown[] = []
    for (const [at, part] of among.entries()) {
      if (part.tag === undefined || !isInLanguage(part)) continue
      const piece = await read(dedent(part.text))
      const isGiven = given !== '' && shapeOf(definition(piece)) === given
      shown.push({
        ...piece,
        isDisowned: isGiven || isDisowned(among[at - 1].text, part.text, among[at + 1]?.text ?? ''),
      })
    }
    // The last block counts, so those that only show a fault are moved to the front.
    return shown.sort((one, other) => Number(other.isDisowned) - Number(one.isDisowned))
  }

  const blocks = await shownAmong(all)
  // A later block that only repeats the signature, or calls the function, is no new answer.
  const main = blocks.findLast((block) => isAnswer(definition(block)))
  if (main && !main.isDisowned) return withHelpers(main, blocks, entryPoint)

  const spans = await shownAmong(inlineParts(parts, entryPoint))
  const inline = spans.findLast((span) => IS_CALLABLE.test(span.code) && isAnswer(definition(span)))
  if (inline && !(main && inline.isDisowned)) return withHelpers(inline, [...spans, ...blocks], entryPoint)
  const found = main ?? (await looseIn(parts, asked))
  if (found) return withHelpers(found, blocks, entryPoint)

  const opening = openingIn(asked)
  for (const body of opening ? await bodiesAmong(parts, asked) : []) {
    for (const code of completions(opening ?? '', body, language)) {
      const piece = await read(await withoutProse(code, language))
      if (isAnswer(definition(piece))) return withHelpers(piece, blocks, entryPoint)
    }
  }
  return codeIn(reply, entryPoint).code
}

async function pieceOf(text: string, language: Language): Promise<Piece> {
  const code = text.trimEnd()
  const { root, recovered } = await parse(code, language)
  const isModule =
    !recovered && isWellFormed(root, language) && !root.children.some(({ type }) => type === 'return_statement')
  return { code, statements: isModule ? partsOf(root) : [] }
}

/** The last definition of the function, with any prose around it left out. */
async function looseIn(parts: Part[], { language, entryPoint }: Asked): Promise<Piece | undefined> {
  for (const { text } of parts.filter(({ text }) => definitionOf(entryPoint).test(text)).reverse()) {
    const piece = await pieceOf(await withoutProse(fromDefinition(text, entryPoint), language), language)
    const definition = piece.statements.findLast((node) => definedBy(node).includes(entryPoint))
    if (IS_CALLABLE.test(definition?.text ?? '')) return piece
  }
  return undefined
}

/** The prose, cut at its backticks, if it defines the function between them and nowhere else. */
function inlineParts(parts: Part[], entryPoint: string): Part[] {
  const cut = parts
    .filter(({ tag }) => tag === undefined)
    .flatMap((part) => part.text.split(/`+/).map((text, at) => ({ text, tag: at % 2 ? '' : undefined })))
  const definition = definitionOf(entryPoint)
  const defining = cut.filter(({ text }) => definition.test(text))
  return defining.length > 0 && defining.every(({ tag }) => tag === '') ? cut : []
}

/** Whatever its spacing and comments, since a reply that quotes the prompt's code often marks the fault with one. */
function shapeOf(definition?: Node): string {
  const nodes = definition ? walk(definition) : []
  return nodes
    .map(({ type, text, children }) => (children.length && type !== 'string' ? children.length : text))
    .join(' ')
}

/** The parts that could be the inside of a function, those that return something first. */
async function bodiesAmong(parts: Part[], { language, entryPoint }: Asked): Promise<string[]> {
  const [returning, others]: string[][] = [[], []]
  for (const { text, tag } of parts) {
    const { statements } = await pieceOf(text, language)
    if (DEFINES.test(text) && (statements.length > 0 || definitionOf(entryPoint).test(text))) continue
    if (/\b(return|yield)\b/.test(text)) returning.push(text)
    else if (tag !== undefined || /^[ \t]+\S/m.test(text)) others.push(text)
  }
  return [...returning, ...others]
}

function isAnswer(definition?: Node): boolean {
  if (!definition || isImport(definition) || namesIn(definition).has('require')) return false
  return !/^function_de/.test(definition.type) || !isStub(definition)
}

/** Puts before the answer what it uses from other blocks: helpers, imports and constants, the latest of each. */
function withHelpers(main: Piece, blocks: Piece[], entryPoint: string): string {
  const offered = blocks.flatMap(({ statements }) => {
    if (statements === main.statements) return []
    const isExample = statements.some((node) => namesIn(node).has(entryPoint) && definedBy(node).length === 0)
    const isVariable = (node: Node) => !isImport(node) && !IS_CALLABLE.test(node.text)
    return statements.filter((node) => !isVariable(node) || !(isExample || namesIn(node).has(entryPoint)))
  })
  const byName = new Map(offered.flatMap((node) => definedBy(node).map((name) => [name, node] as const)))
  for (const name of main.statements.flatMap(definedBy)) byName.delete(name)
  const needed = new Set([...main.statements, ...offered.filter((node) => isImport(node) && node.text.endsWith('*'))])
  for (const node of needed) for (const name of namesIn(node)) needed.add(byName.get(name) ?? node)
  return [...offered.filter((node) => needed.has(node)).map(({ text }) => text), main.code].join('\n\n')
}

/** From the first line that defines anything, at the indentation of the function itself. */
function fromDefinition(text: string, entryPoint: string): string {
  const lines = text.split('\n')
  const definition = definitionOf(entryPoint)
  const own = lines.findIndex((line) => definition.test(line))
  if (!OPENS_DEFINITION.test(lines[own].trimStart())) lines[own] = lines[own].slice(lines[own].search(definition))
  const margin = indentOf(lines[own])
  const moved = lines.map((line) => (line.startsWith(margin) ? line.slice(margin.length) : line))
  return moved
    .slice(moved.findIndex((line) => OPENS_DEFINITION.test(line)))
    .map((line) => line.replace(/(`{3}|<\/\w+>)\s?$/, ''))
    .join('\n')
}

/** Leaves out each paragraph that neither parses nor sets out to define something. */
async function withoutProse(text: string, language: Language): Promise<string> {
  if ((await pieceOf(text, language)).statements.length > 0) return text
  const chunks: string[][] = []
  let isInString = false
  for (const line of text.split('\n')) {
    if (chunks.length > 0 && (isInString || CARRIES_ON.test(line))) chunks.at(-1)?.push(line)
    else chunks.push([line])
    if (line.split(/"{3}|'{3}/).length % 2 === 0) isInString = !isInString
  }
  const kept: string[] = []
  for (const chunk of chunks.map((lines) => lines.join('\n')))
    if (OPENS_DEFINITION.test(chunk) || (await pieceOf(chunk, language)).statements.length > 0) kept.push(chunk)
  return kept.join('\n')
}
