import { InvalidArgumentError } from 'commander'
import { SPLITS } from '../../core/app/names/environment.ts'
import { type GenerateRequest, generateDataset, USUAL_ROWS } from '../../core/app/playing/generate.ts'
import type { HistoryTasksRequest } from '../../core/app/playing/history-tasks.ts'
import type { Row, Scale } from '../../core/contracts/index.ts'
import { deleteDataset, listDatasets, showDataset } from '../../core/data/catalog.ts'
import type { ColumnMap } from '../../core/data/columns.ts'
import { EXPORT_FORMATS, type ExportRequest, exportDataset } from '../../core/data/export.ts'
import { type ImportRequest, importDataset } from '../../core/data/import.ts'
import { PUBLIC_SETS } from '../../core/data/public-sets.ts'
import { type PullRequest, pullDataset } from '../../core/data/pull.ts'
import { counted } from '../text/format.ts'
import { type Cli, type CliCommand, repeated, wholeNumber } from './command.ts'
import { describeImport, generatedText, questionsTable, rowTable, summaryTable } from './data-text.ts'

const KINDS: Row['kind'][] = ['preference', 'rating', 'completion', 'prompt']

export function addDataCommands(cli: Cli): void {
  const note = (text: string) => cli.status.say(text)

  withReadingOptions(
    cli
      .command('data import <paths...>', 'Add the rows of files, folders or archives to a dataset')
      .requiredOption('--name <name>', 'the dataset, new or existing')
      .option('--documents <dir>', 'the folder of files that the questions are about'),
  ).run(async ({ workbench: { workspace, seed, onActivity } }, paths: string[], flags: ImportRequest) => {
    const report = await importDataset(workspace, paths, { ...flags, seed, onActivity })
    report.notes.forEach(note)
    return { json: report, text: describeImport(report) }
  })

  withReadingOptions(
    cli
      .command('data pull <source>', 'Download a public set or a hub dataset, and import it')
      .addHelpText('after', `\nThe source is owner/name on the hub, or one of: ${Object.keys(PUBLIC_SETS).join(', ')}`)
      .option('--name <name>', "the dataset, new or existing (default: the source's name)")
      .option('--files <pattern>', "which of a hub dataset's files, such as 'data/test-*' (repeatable)", repeated),
  ).run(async ({ workbench: { workspace, seed, onActivity } }, source: string, flags: PullRequest) => {
    const report = await pullDataset(workspace, source, { ...flags, seed, onActivity })
    report.notes.forEach(note)
    return { json: report, text: describeImport(report) }
  })

  cli.command('data list', 'List the datasets').run(async ({ workbench }) => {
    const datasets = await listDatasets(workbench.workspace, workbench)
    return { json: datasets, text: summaryTable(datasets) }
  })

  cli
    .command('data show <name>', 'Show the size and the first rows of a dataset or a file')
    .option('--rows <count>', 'how many rows to show', wholeNumber(0), 3)
    .run(async ({ workbench }, name: string, flags: { rows: number }) => {
      const { summary, questions, notes, sample } = await showDataset(workbench.workspace, name, flags.rows, workbench)
      notes.forEach(note)
      const tables = [
        summaryTable([summary]),
        ...(questions ? [questionsTable(questions)] : []),
        ...sample.map(rowTable),
      ]
      return { json: { ...summary, questions, sample }, text: tables.join('\n\n') }
    })

  cli
    .command('data export <name>', 'Write a dataset as JSON Lines or Parquet')
    .choice('--format <format>', 'the layout (default: trl, or parquet for a .parquet file)', EXPORT_FORMATS)
    .requiredOption('--out <file>', 'the file to write')
    .choice('--kind <kind>', 'which rows, where there are several kinds', KINDS)
    .choice('--split <split>', 'which part', SPLITS)
    .option('--as-trained', 'write messages, and a line for each reply, so that TRL takes the same loss as Reins')
    .run(async ({ workbench }, name: string, flags: ExportRequest) => {
      const report = await exportDataset(workbench.workspace, name, flags, note)
      return { json: report, text: `Wrote ${counted(report.rows, `${report.kind} row`)} to ${report.out}.` }
    })

  cli
    .command('data delete <name>', 'Delete an imported dataset, and not the files that it came from')
    .run(async ({ workbench }, name: string) => {
      deleteDataset(workbench.workspace, name)
      return { json: { name, deleted: true }, text: `Deleted ${name}.` }
    })

  cli
    .command(
      'data generate <env>',
      "Make a dataset: a model's questions about your documents, or a simulator's examples",
    )
    .requiredOption('--name <name>', 'the dataset, new or existing')
    .option('--documents <dir>', 'for chunks: the folder to write questions about')
    .option('--model <model>', 'who writes them (default: the default model)')
    .option(
      '--rows <n>',
      `how many (default: ${USUAL_ROWS.written} written, or ${USUAL_ROWS.simulated} simulated)`,
      wholeNumber(1),
    )
    .run(async ({ workbench, settings }, environment: string, flags: Omit<GenerateRequest, 'environment'>) => {
      const made = await generateDataset(workbench, { environment, settings, ...flags })
      return { json: made, text: generatedText(made) }
    })

  cli
    .command(
      'data tasks <repo>',
      "Make coding tasks from a repository's commits whose tests fail before and pass after",
    )
    .requiredOption('--out <file>', 'where to write them, as JSON Lines')
    .option('--test-command <command>', 'what runs the tests (default: found in the project)')
    .option('--tasks <n>', 'stop at this many', wholeNumber(1), 30)
    .option('--commits <n>', 'look at no more than this many', wholeNumber(1), 500)
    .option('--test-seconds <n>', 'the time limit for each run of the tests', wholeNumber(1))
    .run(async ({ workbench }, repo: string, flags: Omit<HistoryTasksRequest, 'repo'>) => {
      const { writeHistoryTasks } = await import('../../core/app/playing/history-tasks.ts')
      const made = await writeHistoryTasks(workbench, { repo, ...flags })
      const others = made.left.length > 0 ? `\nOf the other commits, ${made.left.join(', ')}.` : ''
      return {
        json: { ...made, out: flags.out },
        text: `Wrote ${counted(made.tasks, 'task')} to ${flags.out}.${others}`,
      }
    })
}

function withReadingOptions(command: CliCommand): CliCommand {
  return command
    .option('--per-domain <count>', 'take only so many questions of each domain, chosen by --seed', wholeNumber(1))
    .option(
      '--map <field=column>',
      'what fills a field: a column, a path such as a.b.0, or a+b (repeatable)',
      addMapping,
    )
    .option('--ignore <column>', 'a column to pass over, whatever its name suggests (repeatable)', repeated)
    .option('--scale <worst..best>', 'the worst and the best possible score, such as 0..4', toScale)
    .option('--encoding <name>', 'that of files that are not UTF-8, such as gbk, shift_jis or windows-1251')
}

export function addMapping(text: string, earlier: ColumnMap = {}): ColumnMap {
  const [, field, column] = /^([^=]+)=(.+)$/.exec(text) ?? []
  if (!field) throw new InvalidArgumentError('Write it as field=column, such as chosen=better.')
  return { ...earlier, [field.trim().toLowerCase()]: column }
}

export function toScale(text: string): Scale {
  const [, worst, best] = (/^(-?\d+(?:\.\d+)?)(?:\.\.|-)(-?\d+(?:\.\d+)?)$/.exec(text) ?? []).map(Number)
  // Both are undefined where the text is not a range.
  if (worst === best) throw new InvalidArgumentError('Give the worst and the best possible score, such as 0..10.')
  return { worst, best }
}
