import { InvalidArgumentError, Option } from 'commander'
import type { Message, Row } from '../../core/contracts/index.ts'
import { type DatasetSummary, listDatasets, loadRows, summarise } from '../../core/datasets/catalog.ts'
import type { ColumnMap } from '../../core/datasets/columns.ts'
import { type ExportRequest, exportDataset } from '../../core/datasets/export.ts'
import type { Scale } from '../../core/datasets/formats/format.ts'
import { WRITERS } from '../../core/datasets/formats/index.ts'
import { type ImportReport, type ImportRequest, importDataset } from '../../core/datasets/import.ts'
import { describeProblems } from '../../core/datasets/recognise.ts'
import { SPLITS } from '../../core/episodes/scene.ts'
import { counted } from '../drawing/format.ts'
import { oneLine } from '../drawing/lines.ts'
import { table } from '../drawing/table.ts'
import { printable } from '../text.ts'
import { type Cli, wholeNumber } from './command.ts'

const KINDS: Row['kind'][] = ['preference', 'rating', 'completion', 'prompt']
const SHOWN_CHARACTERS = 200

export function addDataCommands(cli: Cli): void {
  cli
    .command('data import <file>', 'Add the rows of a JSON, JSON Lines, CSV or TSV file to a dataset')
    .requiredOption('--name <name>', 'the dataset, new or existing')
    .option('--map <field=column>', 'which column fills a field, such as chosen=better (repeatable)', addMapping)
    .option('--scale <worst..best>', 'what the scores of scored code run between, such as 0..10', toScale)
    .action(
      cli.action(async ({ workbench }, file: string, flags: ImportRequest) => {
        const report = importDataset(workbench.workspace, file, flags)
        describeProblems(file, report.problems).forEach(note)
        return { json: report, text: describeImport(report) }
      }),
    )

  cli.command('data list', 'List the datasets').action(
    cli.action(async ({ workbench }) => {
      const datasets = listDatasets(workbench.workspace)
      return { json: datasets, text: summaryTable(datasets) }
    }),
  )

  cli
    .command('data show <name>', 'Show the size and the first rows of a dataset or a file')
    .option('--rows <count>', 'how many rows to show', wholeNumber(0), 3)
    .action(
      cli.action(async ({ workbench }, name: string, flags: { rows: number }) => {
        const rows = await loadRows(workbench.workspace, name, note)
        const summary = summarise(name, rows)
        const sample = rows.slice(0, flags.rows)
        return { json: { ...summary, sample }, text: [summaryTable([summary]), ...sample.map(rowTable)].join('\n\n') }
      }),
    )

  cli
    .command('data export <name>', 'Write a dataset as JSON Lines')
    .addOption(new Option('--format <format>', 'whose layout to use').choices([...WRITERS.keys()]).default('trl'))
    .requiredOption('--out <file>', 'the file to write')
    .addOption(new Option('--kind <kind>', 'which rows, where there are several kinds').choices(KINDS))
    .addOption(new Option('--split <split>', 'which part').choices(SPLITS))
    .action(
      cli.action(async ({ workbench }, name: string, flags: ExportRequest) => {
        const report = await exportDataset(workbench.workspace, name, flags, note)
        return { json: report, text: `Wrote ${counted(report.rows, `${report.kind} row`)} to ${report.out}.` }
      }),
    )
}

function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`)
}

function addMapping(text: string, earlier: ColumnMap = {}): ColumnMap {
  const [, field, column] = /^([^=]+)=(.+)$/.exec(text) ?? []
  if (!field) throw new InvalidArgumentError('Write it as field=column, such as chosen=better.')
  return { ...earlier, [field.trim().toLowerCase()]: column }
}

function toScale(text: string): Scale {
  const [, worst, best] = (/^(-?\d+(?:\.\d+)?)(?:\.\.|-)(-?\d+(?:\.\d+)?)$/.exec(text) ?? []).map(Number)
  // Both are undefined where the text is not a range.
  if (worst === best) throw new InvalidArgumentError('Give the worst and the best possible score, such as 0..10.')
  return { worst, best }
}

function describeImport({ name, kind, format, rows, added, duplicates, skipped, unusedColumns }: ImportReport): string {
  const sentences = [
    `Added ${counted(added, `${kind} row`)} to ${name}, which now has ${rows}. Format: ${format}.`,
    duplicates > 0 && `Already there: ${duplicates}.`,
    skipped > 0 && `Skipped: ${skipped}.`,
    unusedColumns.length > 0 && `Columns not used: ${unusedColumns.join(', ')}.`,
  ]
  return printable(sentences.filter(Boolean).join('\n'))
}

function summaryTable(datasets: DatasetSummary[]): string {
  const lines = datasets.map(({ name, kind, rows, splits }) =>
    [name, kind, rows, splits.train, splits.validation, splits.test].map(String),
  )
  return table([['dataset', 'kind', 'rows', 'train', 'validation', 'test'], ...lines])
}

function rowTable({ kind, plain, ...fields }: Row): string {
  const shown = Object.entries<unknown>(fields).map(([name, value]) => [
    name,
    excerpt(name === 'data' ? JSON.stringify(value) : (value as Message[] | string | number)),
  ])
  return table(shown)
}

function excerpt(value: Message[] | string | number): string {
  const text = Array.isArray(value)
    ? value.map(({ role, content }) => (value.length > 1 ? `[${role}] ${content}` : content)).join(' ')
    : String(value)
  const characters = [...oneLine(text)]
  return characters.slice(0, SHOWN_CHARACTERS).join('') + (characters.length > SHOWN_CHARACTERS ? '…' : '')
}
