import { extname } from 'node:path'
import { UserError } from '../../core/base/errors.ts'
import type { Complexity, Figures } from '../../core/code/complexity/index.ts'
import { LANGUAGES, type Language } from '../../core/code/parsing/language.ts'
import { readText } from '../../core/data/read/text.ts'
import { table } from '../text/lines.ts'
import type { Cli } from './command.ts'

type Report = Complexity & { file: string; language: Language }

const FIGURES: (keyof Figures)[] = ['cyclomatic', 'cognitive', 'nesting', 'lines', 'score']
const EXTENSIONS: Record<string, Language | undefined> = {
  '.py': 'python',
  '.js': 'javascript',
  '.mjs': 'javascript',
  '.cjs': 'javascript',
  '.ts': 'typescript',
  '.mts': 'typescript',
}

export function addComplexityCommand(cli: Cli): void {
  cli
    .command('complexity <files...>', 'Measure Python or JavaScript files, function by function')
    .choice('--language <language>', "instead of going by each file's extension", LANGUAGES)
    .runBeforeOpening(async (_, files: string[], flags: { language?: Language }) => {
      const { measureComplexity } = await import('../../core/code/complexity/index.ts')
      const reports: Report[] = []
      for (const file of files) {
        const code = await readText(file, 'Name a Python or JavaScript file.')
        const language = flags.language ?? languageOf(file)
        reports.push({ file, language, ...(await measureComplexity(code, language)) })
      }
      return { json: reports, text: describe(reports), exitCode: reports.every(({ parses }) => parses) ? 0 : 1 }
    })
}

function languageOf(file: string): Language {
  const language = EXTENSIONS[extname(file).toLowerCase()]
  if (!language) throw new UserError(`Cannot tell the language of ${file}. Add --language ${LANGUAGES.join(' or ')}.`)
  return language
}

function describe(reports: Report[]): string {
  const row = (label: string, figures: Figures) => [label, ...FIGURES.map((name) => String(figures[name]))]
  const rows = reports.flatMap((report) => [
    row(report.file, report),
    ...report.functions.map((each) => row(`  ${each.name}:${each.line}`, each)),
  ])
  const warnings = reports
    .filter(({ parses }) => !parses)
    .map(({ file, language }) => `${file} does not parse as ${language}, so its figures are rough.`)
  return [table([['file', ...FIGURES], ...rows]), ...warnings].join('\n')
}
