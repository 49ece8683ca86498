/** One file of text, Markdown, HTML, source code, PDF or Word, as a document with its outline. */
import { randomUUID } from 'node:crypto'
import { statSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import type { MarkdownIt } from 'markdown-it'
import { makePrivate } from '../../base/access.ts'
import { BadRow, codeOf, UserError } from '../../base/errors.ts'
import { readObject, writeWhole } from '../../base/files.ts'
import { hashOf } from '../../base/hash.ts'
import { keysIn, secretsIn } from '../../base/masking.ts'
import { ownCache } from '../../base/paths.ts'
import type { Document } from '../../contracts/index.ts'
import { refuseOversized } from './bytes.ts'
import { countNewlines } from './fields.ts'
import { readOutlined } from './html.ts'
import { statOf } from './paths.ts'
import { FRONT_MATTER } from './prose.ts'
import { readText } from './text.ts'

const MARKDOWN = /\.(md|mdx|markdown)$/i
const HTML = /\.x?html?$/i
const PLAIN = /\.(txt|text|rst)$|(^|[/\\])README$/i
const PRINTED = /\.(pdf|docx)$/i
const CODE =
  /\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|swift|[ch](pp|xx|h)?|cc|cu|cs|rb|php|lua|r|jl|dart|exs?|hs|sql|(ba|z)?sh|ps1|proto|toml|ya?ml)$/i

/** Code that is larger, or whose lines are longer on average, was written by a program. */
const WRITTEN_CODE = { bytes: 2 ** 20, line: 500 }
/** A line of reStructuredText, and the row of marks under it. */
const UNDERLINED = /^(\S.*)\n([=\-~^"#*+])\2{2,}$/gm

export const isPlain = (path: string): boolean => PLAIN.test(path)
export const isPrinted = (path: string): boolean => PRINTED.test(path)
export const isCode = (path: string): boolean => CODE.test(path)

/** Prose, as opposed to code and data. */
export function isDocument(path: string): boolean {
  return [MARKDOWN, HTML, PLAIN, PRINTED].some((kind) => kind.test(path))
}

/** Differs once the file has changed. */
export function stampOf(file: string): string {
  const { size, mtimeMs, ctimeMs } = statSync(file, { throwIfNoEntry: false }) ?? {}
  return `${size} ${mtimeMs} ${ctimeMs}`
}

/** Throws a `UserError` or a `BadRow` if its text cannot be read. */
export async function readDocument(file: string, encoding?: string): Promise<Document> {
  if (isPrinted(file)) return printedIn(file)
  if (isCode(file) && statOf(file).size > WRITTEN_CODE.bytes) throw new BadRow('it is too large to be source code')
  const whole = (await readText(file, undefined, encoding)).normalize()
  if (isCode(file)) return codeIn(without(secretsIn(whole), whole))
  const source = without(keysIn(whole), whole)
  const isRst = /\.rst$/i.test(file)
  if (isPlain(file) && !isRst) return plainIn(source)
  const page = isRst ? plainIn(source, true) : HTML.test(file) ? readOutlined(source) : await markdownIn(source)
  const first = page.outline.headings?.find(({ level }) => level === 1)
  const stated = /^title: *["']?(.+?)["']? *$/m.exec(FRONT_MATTER.exec(source)?.[1] ?? '')?.[1]
  return { ...page, title: stated ?? (page.title || (first ? page.text.slice(first.start, first.end) : '')) }
}

function plainIn(source: string, hasHeadings = false): Required<Document> {
  const text = source.trim()
  const skipped = countNewlines(source.slice(0, source.length - source.trimStart().length))
  const lines = [...Array(skipped + 1).fill(0), ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)]
  // A mark's level is the order in which it first appears.
  const marks: string[] = []
  const headings = Array.from(hasHeadings ? text.matchAll(UNDERLINED) : [], ({ index, 1: heading, 2: mark }) => {
    if (!marks.includes(mark)) marks.push(mark)
    return { start: index, end: index + heading.length, level: marks.indexOf(mark) + 1 }
  })
  return { title: '', text, outline: { lines, headings } }
}

/** Chunks go to models, so keys and passwords are taken out. Every line stays where it was. */
function without(secrets: string[], text: string): string {
  const blanked = (secret: string) => `[secret]${'\n'.repeat(countNewlines(secret))}`
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, blanked), text)
}

function codeIn(source: string): Document {
  if (source.length > WRITTEN_CODE.line * (countNewlines(source) + 1)) throw new BadRow('it is minified')
  const { text, outline } = plainIn(source)
  return { title: '', text, outline: { lines: outline.lines, code: [{ start: 0, end: text.length }] } }
}

let markdown: MarkdownIt | undefined
/** No file can have an attribute of this name. */
const LINE = `line-${randomUUID()}`

async function markdownIn(source: string): Promise<Required<Document>> {
  markdown ??= (await import('markdown-it')).default({ html: true })
  const tokens = markdown.parse(
    source.replace(FRONT_MATTER, (matter) => '\n'.repeat(countNewlines(matter))),
    {},
  )
  let line = 1
  for (const token of tokens) {
    if (token.nesting < 0 || token.type === 'inline') continue
    // A table's cell has no line of its own, and is on its row's.
    if (token.map) line = token.map[0] + (token.type === 'fence' ? 2 : 1)
    if (token.type === 'html_block') token.content = `<wbr ${LINE}="${line}">${token.content}`
    else token.attrSet(LINE, String(line))
  }
  return readOutlined(markdown.renderer.render(tokens, markdown.options, {}), LINE)
}

/** These are slow to read, so their text is kept in the user's cache. A scan has none. */
async function printedIn(file: string): Promise<Document> {
  refuseOversized(file, statOf(file).size)
  const [stamp, cache] = [stampOf(file), ownCache('documents', `${hashOf(resolve(file))}.json`)]
  const kept = readObject<{ stamp: string; document: Document }>(cache)
  if (kept?.stamp === stamp) return kept.document
  const read = /\.pdf$/i.test(file) ? readPdf : readWord
  const document = await readFile(file)
    .then((bytes) => read(bytes, file))
    .catch(() => Promise.reject(new BadRow('it is damaged or locked')))
  try {
    makePrivate(dirname(cache))
    writeWhole(cache, JSON.stringify({ stamp, document }))
  } catch (error) {
    if (!codeOf(error) && !(error instanceof UserError)) throw error
  }
  return document
}

/** Some East Asian fonts need tables that the library lacks. It would drop their text and give the rest. */
async function readPdf(bytes: Buffer): Promise<Document> {
  let isWhole = true
  class BinaryDataFactory {
    async fetch({ kind }: { kind: string }): Promise<never> {
      if (kind === 'cMapUrl') isWhole = false
      throw new Error(`There is no ${kind}.`)
    }
  }
  const { extractText, getDocumentProxy } = await import('unpdf')
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0, isEvalSupported: false, BinaryDataFactory })
  const extracted = await extractText(pdf).finally(() => pdf.destroy())
  const texts = isWhole ? extracted.text.map((page) => page.normalize().trim()) : []
  let text = ''
  const pages = texts.map((page) => {
    if (text && page) text += '\n\n'
    const start = text.length
    text += page
    return start
  })
  return { title: '', text, outline: { pages } }
}

/** By way of HTML, which keeps a table's rows together. */
async function readWord(bytes: Buffer, file: string): Promise<Document> {
  const [{ default: mammoth }, { repacked, xmlParts }] = await Promise.all([import('mammoth'), import('./office.ts')])
  const convertImage = mammoth.images.imgElement(async () => ({ src: '' }))
  const { value } = await mammoth.convertToHtml({ buffer: repacked(xmlParts(file, bytes)) }, { convertImage })
  const { text, outline } = readOutlined(value.normalize())
  return { title: '', text, outline: { headings: outline.headings } }
}
