/** A folder of the user's own text, Markdown, HTML, PDF and Word files, as documents. */
import { readFile } from 'node:fs/promises'
import { basename, extname, relative, resolve } from 'node:path'
import { BadRow, UserError } from '../../base/errors.ts'
import type { Document, Folder } from '../../contracts/index.ts'
import { refuseOversized } from './bytes.ts'
import { UnclearEncoding } from './decoder.ts'
import { readHtml } from './html.ts'
import { filesUnder, isDataFile, isFolder, statOf } from './paths.ts'
import { FRONT_MATTER } from './prose.ts'
import { readText } from './text.ts'

const MARKDOWN = /\.(md|mdx|markdown)$/i
const HTML = /\.x?html?$/i
const PLAIN = /\.(txt|text|rst)$/i
const PRINTED = /\.(pdf|docx)$/i
const QUESTIONS = /^questions\./i
const ABOUT_THE_FOLDER = /^(readme|licen[cs]e|notice|changelog)\b/i

export function isDocument(path: string): boolean {
  return [MARKDOWN, HTML, PLAIN, PRINTED].some((kind) => kind.test(path))
}

export function isAboutTheFolder(file: string): boolean {
  return ABOUT_THE_FOLDER.test(basename(file))
}

/** Of a folder's files, the one with questions about the others: `questions.*`, or the only data file among them. */
export function questionsAmong(files: string[]): string | undefined {
  const data = files.filter(isDataFile)
  const named = [...data, ...files.filter((file) => PLAIN.test(file))].find((file) => QUESTIONS.test(basename(file)))
  const questions = named ?? (data.length === 1 ? data[0] : undefined)
  // A dataset often comes with its paper.
  const isAsked = (file: string) =>
    file !== questions && isDocument(file) && !isAboutTheFolder(file) && (named || !PRINTED.test(file))
  return files.some(isAsked) ? questions : undefined
}

/** `leftOut` are the files that are of another kind, cannot be read or have no text. */
export async function readFolder(
  folder: string,
  questionFiles: string[],
  encoding?: string,
): Promise<Folder & { leftOut: string[] }> {
  const { default: markdownIt } = await import('markdown-it')
  const markdown = markdownIt({ html: true })
  const found: Folder & { leftOut: string[] } = { documents: [], paths: [], leftOut: [] }
  const isOne = !isFolder(folder)
  for (const file of isOne ? [folder] : filesUnder(folder)) {
    if (questionFiles.some((questions) => resolve(questions) === resolve(file))) continue
    const path = isOne ? basename(file) : relative(folder, file)
    const document = isDocument(file) ? await documentIn(file, (text) => markdown.render(text), encoding) : undefined
    if (document?.text) {
      found.documents.push({ title: document.title || basename(file, extname(file)), text: document.text })
      found.paths.push(path)
    } else found.leftOut.push(path)
  }
  if (found.documents.length === 0)
    throw new UserError(
      `${folder} has no .txt, .md, .html, .pdf or .docx file whose text can be read. Save the documents as text.`,
    )
  return found
}

async function documentIn(
  file: string,
  render: (markdown: string) => string,
  encoding?: string,
): Promise<Document | undefined> {
  try {
    if (PRINTED.test(file)) return await printedIn(file)
    const source = (await readText(file, undefined, encoding)).normalize()
    if (PLAIN.test(file)) return { title: '', text: source.trim() }
    const html = HTML.test(file) ? source : render(source.replace(FRONT_MATTER, ''))
    const { title, text } = readHtml(html)
    const stated = /^title: *["']?(.+?)["']? *$/m.exec(FRONT_MATTER.exec(source)?.[1] ?? '')?.[1]
    return { title: stated ?? (title || readHtml(/<h1\b.*?<\/h1>/is.exec(html)?.[0] ?? '').text), text }
  } catch (error) {
    if (error instanceof UnclearEncoding || !(error instanceof UserError || error instanceof BadRow)) throw error
  }
}

/** Nothing for a file that is damaged or locked. A scan has no text. */
async function printedIn(file: string): Promise<Document | undefined> {
  refuseOversized(file, statOf(file).size)
  const read = /\.pdf$/i.test(file) ? pdfText : wordText
  const text = await readFile(file)
    .then((bytes) => read(bytes, file))
    .catch(() => undefined)
  return text ? { title: '', text: text.normalize().trim() } : undefined
}

/** Some East Asian fonts need tables that the library lacks. It would drop their text and give the rest. */
async function pdfText(bytes: Buffer): Promise<string> {
  let isWhole = true
  class BinaryDataFactory {
    async fetch({ kind }: { kind: string }): Promise<never> {
      if (kind === 'cMapUrl') isWhole = false
      throw new Error(`There is no ${kind}.`)
    }
  }
  const { extractText, getDocumentProxy } = await import('unpdf')
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0, isEvalSupported: false, BinaryDataFactory })
  const { text: pages } = await extractText(pdf).finally(() => pdf.destroy())
  return isWhole ? pages.join('\n\n') : ''
}

/** By way of HTML, which keeps a table's rows together. */
async function wordText(bytes: Buffer, file: string): Promise<string> {
  const [{ default: mammoth }, { repacked, xmlParts }] = await Promise.all([import('mammoth'), import('./office.ts')])
  const convertImage = mammoth.images.imgElement(async () => ({ src: '' }))
  const { value } = await mammoth.convertToHtml({ buffer: repacked(xmlParts(file, bytes)) }, { convertImage })
  return readHtml(value).text
}
